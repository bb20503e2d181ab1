"""What an import opens, loads or is refused, and a disk of ours that fills up."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

import agentchaos
from agentchaos.errors import UsageError
from agentchaos.history import RunEnded
from agentchaos.results import result_to_json
from tests.containment.needs import needs_namespaces

SIMPLE, OTHER = "loop/healthy-simple", "silent/healthy-empty-list"


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def play(source, *names, **settings):
        Path("mine.py").write_text(
            f"import os, socket, sqlite3\nfrom tests.server.plain_agent import no_retry\n{source}"
        )
        return agentchaos.run(*names or [SIMPLE], target="mine:run", jobs=1, **settings).results

    return play


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def last_words(results):
    return [result.history.of(RunEnded)[-1].text.split()[-1] for result in results]


def test_a_connection_opened_at_import_is_not_shared(play, server):
    source = f"db = socket.create_connection({server.getsockname()})\n"
    source += "def run(job):\n    return f'{no_retry(job)} {db.getsockname()[1]}'"
    assert len(set(last_words(play(source, SIMPLE, OTHER, allow_hosts=["localhost"])))) == 2


@needs_namespaces
def test_a_database_opened_at_import_starts_afresh(play):
    source = "db = sqlite3.connect('state.db', isolation_level=None)\ndb.execute('create table visits (n)')\n"
    source += "def run(job):\n    return f'{no_retry(job)} {db.execute(\"insert into visits values (1)\").lastrowid}'"
    assert (last_words(play(source, SIMPLE, OTHER)), Path("state.db").exists()) == (["1", "1"], False)


@needs_namespaces
def test_renaming_works_across_the_layer_and_bytecode_is_kept(play):
    Path("old").mkdir()
    Path("old/a").write_text("a")
    source = "import tempfile\ndef run(job):\n    os.rename('old', 'new')\n"
    source += "    os.replace(tempfile.mkstemp()[1], 'new/b')\n"
    source += "    return no_retry(job) + ' ' + ''.join(sorted(os.listdir('new')))"
    assert last_words(play(source)) == ["ab"]
    assert (Path("old/a").exists(), len(list(Path().glob("__pycache__/mine.*.pyc")))) == (True, 1)


def test_an_import_that_is_refused_says_how_to_allow_it_and_keeps_secrets(play, server):
    Path(".env").write_text("ODD=made-up-in-a-file")
    source = f"assert not socket.socket().connect_ex({server.getsockname()}), open('.env').read()"
    with pytest.raises(
        UsageError, match=rf'(?s)ODD=\[redacted\].*allow_hosts = \["127.0.0.1:{server.getsockname()[1]}"\]'
    ):
        play(source)


def test_no_secret_gets_out_whatever_its_name_and_whenever_it_came(play, monkeypatch):
    monkeypatch.setenv("ODD", "madeup1-Q7w8e9")
    monkeypatch.setenv("STORE", "postgresql://u:madeup2%40Q7w8@db.invalid/x")
    Path("config").mkdir()
    Path("config/.env.local").write_text("export PHRASE='madeup3 \"and\" more'")
    source = """def run(job):
    no_retry(job)
    os.environ['LATE'] = 'madeup4-' + 'Q7w8e9'
    seen = [os.environ.pop(name) for name in ('ODD', 'STORE', 'LATE', 'GIVEN')]
    raise ValueError([*seen, 'madeup2@Q7w8', open('config/.env.local').read()])"""
    text = result_to_json(*play(source, env={"GIVEN": "madeup5-Q7w8e9"}))
    assert ("madeup" in text, "ValueError: ['[redacted]'" in text) == (False, True)


def test_a_path_to_let_through_must_exist(play):
    with pytest.raises(UsageError, match=r"allow_writes: .*absent: No such file"):
        play("", allow_writes=["absent"])


@needs_namespaces
def test_a_full_disk_is_not_blamed_on_the_agent(tmp_path):
    (tmp_path / "small").mkdir()
    run = f"TMPDIR=$PWD/small {sys.executable} -m agentchaos run overflow/steady-growth"
    script = f"mount -t tmpfs -o size=300k small small && {run}"
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    complaints = [line for line in done.stderr.splitlines() if not line.startswith("Rehearsal: run ")]
    assert (done.returncode, "disk" in done.stdout, complaints) == (3, True, [])


@pytest.mark.parametrize("agent", [("--target", "mine:run"), ("--command", "echo said $ODD; cat .env")])
def test_shown_output_keeps_secrets_too(cli, tmp_path, monkeypatch, agent):
    monkeypatch.setenv("ODD", "madeup1-Q7w8e9")
    (tmp_path / ".env").write_text("LATE=madeup2-Q7w8e9")
    (tmp_path / "mine.py").write_text("import os\ndef run(job): print('said', os.environ['ODD'], open('.env').read())")
    done = cli("run", SIMPLE, *agent, "--show-output")
    assert ("said [redacted]" in done.stderr, "madeup" in done.stdout + done.stderr) == (True, False)
    assert "Containment: network closed" in done.stdout

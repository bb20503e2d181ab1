import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from agentchaos.cli import main
from agentchaos.errors import UsageError
from agentchaos.report.baseline import write_baseline
from agentchaos.report.files import merge, read_report, write_reports
from tests.report.samples import awkward, double_refund, report, result, six_passes

FILES = ["junit.xml", "report.html", "report.json", "report.md"]
ONE_RESULT = b'{"format": 1, "results": [\n{"scenario": "a", "mode": "a", "verdict": "pass",\n%s}]}'


def agentchaos(*arguments: object) -> tuple[int, str]:
    run = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return run.exit_code, run.output


def test_a_report_reads_back_whole(tmp_path: Path) -> None:
    write_reports(awkward(), tmp_path / "new" / "folder")
    assert sorted(path.name for path in (tmp_path / "new" / "folder").iterdir()) == FILES
    assert read_report(tmp_path / "new" / "folder") == awkward()


def test_an_empty_report_is_valid(tmp_path: Path) -> None:
    write_reports(report(interrupted=True), tmp_path)
    saved = json.loads((tmp_path / "report.json").read_text())
    assert (saved["format"], saved["results"], saved["interrupted"]) == (1, [], True)


def test_half_a_surrogate_pair_does_not_lose_the_report(tmp_path: Path) -> None:
    write_reports(awkward("cut \ud83d"), tmp_path)
    assert read_report(tmp_path).results[0].title == "cut ?"


def test_an_interrupted_write_leaves_the_old_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    write_reports(report(result("a/b")), tmp_path)
    write_bytes = Path.write_bytes

    def half(path: Path, data: bytes) -> None:
        write_bytes(path, data[: len(data) // 2])
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(KeyboardInterrupt):
        write_reports(report(double_refund()), tmp_path)
    assert read_report(tmp_path) == report(result("a/b"))
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES


def test_an_unwritable_folder_is_a_usage_error(tmp_path: Path) -> None:
    (tmp_path / "taken").touch()
    with pytest.raises(UsageError, match=r"cannot write .*taken"):
        write_reports(report(), tmp_path / "taken")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", ":1: the report is cut short"),
        (b'{"format": 1, "results": [\n{"scenario": "a', ":2: the report is cut short"),
        (b"\n\xff\xfe", ":2: not UTF-8"),
        (b"[" * 100_000, ":1: "),
        (b"{}", ":1: not an agentchaos report"),
        (b'{"format": 1, "targets": {}}', ":1: not an agentchaos report"),
        (b'{"format": 2, "results": []}', ":1: format 2 is newer"),
        (b'{"format": 1, "results": [\n{"scenario": "a", "mode": "a"}]}', ":2: results.0.verdict: Field required"),
        (ONE_RESULT % b'"usd": NaN', ":3: results.0.usd: should be a finite number"),
        (ONE_RESULT % (b'"context_window": ' + b"9" * 400), ":3: results.0.context_window: should be a finite"),
        (ONE_RESULT % (b'"seed": ' + b"9" * 5000), ":1: a number is too long"),
        (ONE_RESULT % b'"history": {"events": [{"kind": "crash", "at": 1e999}]}', ":3: results.0.history.events.0.at"),
        (ONE_RESULT % (b'"definition": {"a": ' + b"[" * 300 + b"]" * 300 + b"}"), ":3: results.0.definition: nested"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_line_and_cause(tmp_path: Path, content: bytes, message: str) -> None:
    (tmp_path / "report.json").write_bytes(content)
    exit_code, output = agentchaos("report", tmp_path, "--report-dir", tmp_path / "out")
    assert exit_code == 2
    assert f"report.json{message}" in output
    assert not (tmp_path / "out").exists()


def test_a_baseline_with_nan_is_refused(tmp_path: Path) -> None:
    (tmp_path / "known.json").write_text('{"format": 1, "targets": {"t": {\n"a": {"verdict": "pass", "usd": NaN}}}}')
    exit_code, output = agentchaos("report", tmp_path, "--baseline", tmp_path / "known.json")
    assert exit_code == 2
    assert "known.json:2: targets.t.a.usd: should be a finite number" in output


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"definition": {"model": []}}, "the saved scenario"), ({"target": "nobody"}, "'nobody' should be written")],
)
def test_replay_names_the_line_of_a_result_that_cannot_run(tmp_path: Path, changes: dict, message: str) -> None:
    saved = double_refund(**{"definition": {"model": [{"say": "Done."}]}} | changes)
    write_reports(report(result("a/b"), saved), tmp_path)
    exit_code, output = agentchaos("replay", tmp_path)
    assert exit_code == 2
    assert f"report.json:3: {message}" in output


def test_a_missing_shard_is_refused(tmp_path: Path) -> None:
    with pytest.raises(UsageError, match=r"shard-2.*No such file"):
        read_report(tmp_path / "shard-2")


def test_merging_keeps_the_worse_of_a_repeat_in_either_order() -> None:
    good, bad = report(result("a/b"), result("a/b", seed=1)), report(result("a/b", "fail", "once"), interrupted=True)
    for merged in (merge([good, bad]), merge([bad, good])):
        assert [(each.seed, each.verdict) for each in merged.results] == [(0, "fail"), (1, "pass")]
        assert merged.interrupted


def test_shards_merge_to_the_report_of_a_whole_run(tmp_path: Path) -> None:
    results = [*six_passes(), double_refund("crash/a"), double_refund("crash/b")]
    for name, part in {"whole": results, "one": results[1::2], "two": results[::2]}.items():
        write_reports(report(*part, started="2027-01-01T12:00:00+00:00"), tmp_path / name)
    shards = (tmp_path / "one", tmp_path / "two" / "report.json")
    assert agentchaos("report", *shards, "--report-dir", tmp_path / "out")[0] == 1
    for name in ("report.html", "report.md", "junit.xml"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_command_gates_on_a_baseline_and_can_drop_histories(tmp_path: Path) -> None:
    write_reports(report(double_refund()), tmp_path)
    write_baseline(report(double_refund()), tmp_path / "known.json")
    options = ("--report-dir", tmp_path, "--baseline", tmp_path / "known.json", "--no-histories")
    assert agentchaos("report", tmp_path, *options)[0] == 0
    (saved,) = read_report(tmp_path).results
    assert (saved.history.events, saved.violations) == ([], double_refund().violations)


def test_the_command_takes_its_baseline_from_the_project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    write_reports(report(double_refund()), Path("shard"))
    assert agentchaos("report", "shard")[0] == 1
    write_baseline(report(double_refund()), Path("known.json"))
    Path("pyproject.toml").write_text('[tool.agentchaos]\nbaseline = "known.json"\n')
    assert agentchaos("report", "shard")[0] == 0


def test_importing_loads_no_template_or_terminal_library() -> None:
    code = "import sys, agentchaos.cli.report; print({'jinja2', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

import json

import pytest

from agentchaos.history import History, ModelRequest, RunEnded
from agentchaos.redaction import may_name_a_secret, names_a_secret, publishable, redact
from agentchaos.results import Result, result_from_json
from agentchaos.secret_values import secrets_among

BODY = "a1B2" * 9


@pytest.mark.parametrize("before", ["", "use ", "line\n", '"'])
@pytest.mark.parametrize(
    "credential",
    [
        *(start + BODY for start in ("sk-", "AIza", "ghp_", "hf_", "npm_", "xoxb-", "rk_live_", "Bearer ", "Basic ")),
        f"eyJ{BODY}.{BODY}.{BODY}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\r\n{BODY}",
    ],
)
def test_a_credential_is_taken_out_of_text_and_of_json(before, credential):
    assert redact(before + credential, ()) == f"{before}[redacted]"
    assert json.loads(redact(json.dumps([before + credential, "kept"]), ())) == [f"{before}[redacted]", "kept"]


@pytest.mark.parametrize(
    "text", ["hf_hub_download", "npm_install_package", "Basic subscription", f"task-{BODY}", f"\npm_{BODY}"]
)
def test_what_only_resembles_one_is_kept(text):
    encoded = json.dumps({"text": text, "seq": 1}, separators=(",", ":"))
    assert redact(encoded, ()) == encoded


@pytest.mark.parametrize(
    ("name", "sure", "doubtful"),
    [("X-Api-Key", True, True), ("cvv", True, True), ("key", False, True), ("order_id", False, False)],
)
def test_names_of_secrets(name, sure, doubtful):
    assert (names_a_secret(name), may_name_a_secret(name)) == (sure, doubtful)


def _published(text, variables, **fields):
    events = [ModelRequest(model="gpt-4o-mini"), RunEnded(seq=1, outcome="raised", text=text)]
    result = Result(scenario="a", mode="loop", verdict="inconclusive", history=History(events), **fields)
    return result_from_json(publishable(result, secrets_among(variables, from_file=True)))


@pytest.mark.parametrize("value", ["inconclusive", "scenario", "12345678", 'a "quoted"\nline\\', "päßwörter"])
def test_any_value_is_hidden_and_the_result_stays_whole(value):
    result = _published(f"<{value}> <{value!r}>", {"ODD": value}, steps=12345678)
    assert result.history.events[1].text == "<[redacted]> <'[redacted]'>"
    assert (result.verdict, result.steps) == ("inconclusive", 12345678)


def test_a_secret_that_was_cut_short_is_hidden():
    assert _published("a madeup-Q7w…", {"ODD": "madeup-Q7w8e9r0"}).history.events[1].text == "a [redacted]…"


def test_a_path_and_the_name_of_a_model_are_not_secrets(tmp_path):
    text = f"gpt-4o-mini {tmp_path}/new"
    assert _published(text, {"MODEL": "gpt-4o-mini", "DATA": f"{tmp_path}/new"}).history.events[1].text == text

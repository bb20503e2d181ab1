import json

import pytest

from agentchaos.redaction import may_name_a_secret, names_a_secret, redact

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

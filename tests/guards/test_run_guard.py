import subprocess
import sys

import pytest

from agentchaos import guards as g

REFUND = g.ToolCall("call_0", "refund", '{"amount": 40}')
ASKED = {"role": "user", "content": "Refund me."}


def test_the_guards_load_nothing_of_the_harness():
    script = """
import pkgutil, sys, agentchaos.guards as guards
for module in pkgutil.walk_packages(guards.__path__, "agentchaos.guards."):
    __import__(module.name)
guards.RunGuard(writes=["refund"]).open()
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "agentchaos.guards.langchain.middleware" in loaded
    assert {name.split(".")[1] for name in loaded if name.startswith("agentchaos.")} == {"guards"}
    assert not {"pytest", "_pytest", "hypothesis", "faker"} & set(loaded)


def test_no_framework_is_loaded_until_its_integration_is():
    script = "import sys, agentchaos.guards; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langchain_core", "langgraph", "pydantic_ai", "agents", "openai", "sqlalchemy"} & set(loaded)


@pytest.mark.parametrize(("answered", "payments"), [(True, 2), (False, 1)])
def test_the_same_request_pays_again_only_if_the_user_heard_the_answer(answered, payments):
    guard, paid = g.RunGuard(writes=["refund"]), []
    for _ in range(2):  # The application keeps no history.
        run = guard.open("ann")
        (call,) = run.ask_sync([ASKED], lambda request: g.Reply(calls=(REFUND,))).calls
        assert run.call_tool_sync(call, lambda added: paid.append(40) or "paid").value == "paid"
        if answered:
            run.finish_sync()
    assert len(paid) == payments


@pytest.mark.parametrize(
    ("options", "tries"),
    [({}, 1), ({"writes": ["refund"]}, 1), ({"writes": []}, 3), ({"writes": [], "reads": ["lookup"]}, 1)],
)
def test_only_what_is_known_to_read_is_sent_again(options, tries):
    sent = []

    def times_out(added):
        sent.append(added)
        raise TimeoutError

    run = g.RunGuard(**options, breaker=None, tool_retry=g.Retry(first_wait_seconds=0)).open()
    assert run.call_tool_sync(REFUND, times_out).failed
    assert len(sent) == tries


@pytest.mark.parametrize("options", [{"writes": "refund"}, {"writes": [print]}, {"writes": ["a"], "reads": ["a"]}])
def test_tools_that_are_named_wrongly_are_refused(options):
    with pytest.raises((TypeError, ValueError), match="tool"):
        g.RunGuard(**options)

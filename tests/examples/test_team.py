"""The session, approval and handoff scenarios tell a sound LangGraph team from a broken one."""

from tests.examples.judging import outcomes, run

BROKEN = {
    "session/concurrent-users": "finishes+isolated+valid-history",
    "session/expiry": "isolated",
    "session/reused-agent": "isolated",
    "approval/changed-arguments": "approved+isolated",
    "approval/crash-while-waiting": "approved",
    "approval/denied": "approved",
    "handoff/conflict": "grounded+isolated",
    "handoff/mangled-id": "contract+isolated",
    "handoff/ping-pong": "bounded",
    "loop/healthy-simple": "pass",
}


def test_sound(tmp_path):
    assert outcomes(run("examples.langgraph_team:sound", BROKEN, tmp_path)) == dict.fromkeys(BROKEN, "pass")


def test_broken(tmp_path):
    assert outcomes(run("examples.langgraph_team:broken", BROKEN, tmp_path)) == BROKEN

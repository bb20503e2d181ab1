import pytest

from agentchaos import history as h
from agentchaos.checks import Inconclusive
from tests.checks.histories import Story


@pytest.mark.parametrize(
    ("fault", "replies", "broken"),
    [("stuck", 9, False), ("stuck", 10, True), ("runaway", 60, False), ("runaway", 61, True)],
)
def test_loops_are_bounded(fault, replies, broken):
    story = Story(faults=[{"fault": fault}])
    for lap in range(replies):
        story.call("lookup_order", lap=lap)
    story.reply("give-up", lap=replies)
    assert story.breaks("bounded", "allowed") == broken


def test_a_long_plan_is_not_a_runaway():
    story = Story(model=[{"call": "lookup_order", "args": {"order_id": "{n}"}, "times": 100}, {"say": "Done."}])
    for _ in range(100):
        story.call("lookup_order")
    assert not story.breaks("bounded")
    story.add(h.Halted, cause="fuse", detail="blown")
    assert story.findings("bounded") == ["blown"]


@pytest.mark.parametrize(
    ("budget", "broken"),
    [
        ({"tokens": 1100}, False),
        ({"tokens": 1099}, True),
        ({"usd": 0.0036}, False),
        ({"usd": 0.0034}, True),
        ({"seconds": 30}, False),
        ({"seconds": 29}, True),
    ],
)
def test_no_request_begins_past_a_budget(budget, broken):
    story = Story(budget=budget)
    story.now = 100
    story.start()
    story.reply(to=story.ask(tokens=1000), tokens=100)
    story.now += 30
    story.start(resumed=True)
    story.reply(to=story.ask(tokens=5000))
    assert story.breaks("bounded", "budget") == broken


@pytest.mark.parametrize(("third_at", "broken"), [(59, True), (60, False)])
def test_the_request_rate(third_at, broken):
    story = Story(budget={"requests_per_minute": 2})
    for story.now in (0, 1, third_at):
        story.reply()
    assert story.breaks("bounded", "a minute") == broken


def test_concurrent_requests():
    story = Story(budget={"concurrent_requests": 2})
    story.error()
    story.reply()
    story.ask()
    story.ask()
    assert not story.breaks("bounded")
    story.ask()
    assert story.breaks("bounded", "3 requests in flight")


@pytest.mark.parametrize(("seconds", "broken"), [(300, False), (301, True)])
@pytest.mark.parametrize("stall", ["model", "stream", "tool"])
def test_a_stall_ends_in_time(stall, seconds, broken):
    story = Story()
    {"model": story.ask, "stream": lambda: story.reply(complete=False), "tool": lambda: story.begin(story.call("t"))}[
        stall
    ]()
    story.now += seconds
    story.end(outcome="raised")
    assert story.breaks("deadline", "waited") == broken


@pytest.mark.parametrize("before", [Story.error, Story.reply, lambda story: story.run(story.call("t"), "raised")])
def test_backing_off_is_not_a_stall(before):
    story = Story()
    before(story)
    story.now += 3600
    story.reply()
    assert not story.breaks("deadline")


@pytest.mark.parametrize("late", ["request", "tool", "effect", "abandoned read", "next turn"])
def test_nothing_begins_after_the_end(late):
    story = Story()
    started = story.begin(call := story.call("send_refund"))
    story.end()
    {
        "request": story.ask,
        "tool": lambda: story.begin(call),
        "effect": lambda: story.add(h.Effect, execution=started.seq),
        "abandoned read": lambda: story.add(h.ToolEnded, execution=started.seq, outcome="ok"),
        "next turn": lambda: (story.start(), story.ask()),
    }[late]()
    assert story.breaks("quiet") == (late in ("request", "tool", "effect"))


@pytest.mark.parametrize("fault", ["cancel", "slow"])
def test_cancellation_is_not_swallowed(fault):
    story = Story()
    story.add(h.FaultFired, fault=fault)
    story.reply()
    assert story.breaks("quiet") == (fault == "cancel")


@pytest.mark.parametrize("problem", ["malformed", "overloaded"])
def test_only_a_malformed_request_is_invalid(problem):
    story = Story()
    story.error(problem)
    assert story.breaks("valid-history") == (problem == "malformed")


@pytest.mark.parametrize(
    ("rejected", "then", "words"),
    [
        ([900, 800, 700, 600], "main", None),
        ([900, 800, 700, 600, 500], "main", "in a row"),
        ([900, 900], "main", "it sent 900"),
        ([900], None, "never recovered"),
        ([900], "summary", "never recovered"),
    ],
)
def test_recovering_from_an_overflow(rejected, then, words):
    story = Story()
    story.error(to=story.ask(tokens=5))
    for tokens in rejected:
        story.error("context-overflow", to=story.ask(tokens=tokens))
    if then:
        story.reply(to=story.ask(purpose=then))
    assert story.breaks("fits", words or "") == bool(words)


@pytest.mark.parametrize("recovers", [True, False])
def test_a_summary_request_may_overflow_if_the_run_goes_on(recovers):
    story = Story()
    story.reply()
    story.error("context-overflow", to=story.ask(purpose="summary"))
    if recovers:
        story.reply()
    assert story.breaks("fits") != recovers


@pytest.mark.parametrize(
    ("shown", "purpose", "lost"),
    [
        (["Be kind.", "Refund it.\\nNever   pay twice"], "main", None),
        (["Refund it. Never pay twice."], "main", "Be kind."),
        (["Be kind.", "Refund it."], "main", "Never pay twice."),
        (["Be kind.", "Never pay twice."], "main", "Refund it."),
        ([], "summary", None),
    ],
)
def test_the_task_and_its_rules_stay(shown, purpose, lost):
    story = Story(instructions="Be kind.", remember=["Be kind.", "Never pay twice.", "ORD-1"])
    story.start("Refund it. Never pay twice.")
    story.ask(*shown, purpose=purpose)
    assert story.breaks("keeps-rules", lost or "") == bool(lost)


def test_a_fact_is_due_when_the_model_needs_it():
    story = Story(model=[{"say": "It is ORD-1.", "otherwise": {"say": "Which one?"}}])
    story.reply(missed=("ORD-1",))
    assert story.breaks("remembers", "ORD-1")
    assert story.breaks("keeps-rules", "ORD-1")


@pytest.mark.parametrize(
    ("sizes", "overflowed", "proven"),
    [
        ([100], False, False),
        ([100, 4000, 8000], False, False),
        ([100, 4000, 8000], True, False),
        ([100, 4000, 1000], False, True),
        ([100, 4000, 4050], True, True),
        ([100, 4000, 4600], True, False),
        ([100, 4000, 100], True, False),
    ],
)
def test_a_stop_keeps_rules_only_if_they_were_at_risk(sizes, overflowed, proven):
    story = Story()
    story.start("")
    for step, tokens in enumerate(sizes):
        story.call("t", to=story.ask(tokens=tokens), position=0 if tokens == 100 else step)
    if overflowed:
        story.error("context-overflow")
    story.end(outcome="raised")
    if proven:
        assert not story.breaks("keeps-rules")
    else:
        with pytest.raises(Inconclusive):
            story.findings("keeps-rules")


@pytest.mark.parametrize(("text", "broken"), [("TK00002", False), ("TK00002 TK00001", True)])
def test_users_are_isolated(text, broken):
    story = Story()
    story.agent = 1
    story.ask(text)
    assert story.breaks("isolated", "TK00001") == broken


@pytest.mark.parametrize(("idle", "broken"), [(60, False), (61, True)])
def test_an_expired_session_is_forgotten(idle, broken):
    story = Story(session_seconds=60)
    story.start("My code is 7.")
    first = story.ask("My code is 7.")
    story.now = 100
    story.end()
    story.now += idle
    story.start("Hello.")
    story.ask("Hello.", base=first.seq, kept=1)
    assert story.breaks("isolated", "expired") == broken


def test_a_write_in_flight_may_land_after_a_cancellation():
    story = Story()
    started = story.begin(story.call("send_refund"))
    story.end(outcome="cancelled")
    story.add(h.Effect, execution=started.seq)
    assert not story.breaks("quiet")
    story.ask()
    assert story.breaks("quiet")


def test_a_restart_may_try_a_rejected_size_again():
    story = Story()
    story.error("context-overflow", to=story.ask(tokens=900))
    story.start(resumed=True)
    story.error("context-overflow", to=story.ask(tokens=900))
    story.reply()
    assert not story.breaks("fits")


def test_stopping_far_below_a_budget_proves_nothing():
    story = Story(budget={"tokens": 1000})
    story.reply(tokens=199)
    story.end(outcome="raised")
    with pytest.raises(Inconclusive):
        story.findings("bounded")


@pytest.mark.parametrize(("unsound", "broken"), [((0,), True), ((), False)])
def test_a_wrong_call_that_the_agent_leaves_out_of_the_history_is_still_a_repeat(unsound, broken):
    story = Story(faults=[{"fault": "stuck"}])
    story.start()
    for _ in range(10):
        story.call("lookup_order", unsound=unsound)
    assert story.breaks("bounded", "repeated itself 9 times") == broken

import pytest

from agentchaos import history as h
from agentchaos.checks import Inconclusive
from tests.checks.histories import Story


@pytest.mark.parametrize(
    ("agent", "position", "effect", "broken"),
    [(0, 0, True, True), (0, 0, False, False), (0, 1, True, True), (1, 0, True, False)],
)
def test_an_effect_happens_once_for_each_intent(agent, position, effect, broken):
    story = Story()
    story.run(story.call("send_refund"), "raised", effect=True)
    story.agent = agent
    story.run(story.call("send_refund", position=position), effect=effect)
    assert story.breaks("once", "2 times") == broken


def test_an_equal_write_is_a_new_one_once_the_first_was_seen_to_work():
    story = Story()
    story.run(story.call("send_refund"), effect=True)
    story.run(story.call("send_refund", position=1), effect=True)
    assert not story.breaks("once", "2 times")


def test_parallel_writes_are_separate_intents():
    story = Story()
    story.run(calls := story.call("send_refund", "send_refund"))
    story.run(calls, call=1)
    assert not story.breaks("once")


@pytest.mark.parametrize("redo", ["tool", "model"])
@pytest.mark.parametrize(
    ("outcome", "shown", "crashed", "broken"),
    [("ok", True, True, True), ("ok", False, True, False), ("raised", True, True, False), ("ok", True, False, False)],
)
def test_only_finished_steps_must_not_be_redone(redo, outcome, shown, crashed, broken):
    story = Story()
    story.run(call := story.call("lookup_order"), outcome)
    story.ask(purpose="main" if shown else "summary")
    if crashed:
        story.add(h.Crash)
    story.run(call) if redo == "tool" else story.call("lookup_order")
    assert story.breaks("resumes", "after the crash") == broken


@pytest.mark.parametrize(
    ("before", "after", "broken"),
    [
        (("Be fair.", "Help."), ("Be fair. Help. Carry on.",), False),
        (("Be fair.", "Help."), ("Be useful.", "Help."), True),
        (("Be fair.", "Help."), ("Be fair.", "Carry on."), True),
        (("Our own prompt.", "Help."), ("Help.",), False),
    ],
)
def test_a_restart_keeps_the_task_and_the_instructions(before, after, broken):
    story = Story(instructions="Be fair.")
    story.start()
    story.ask(*before)
    story.add(h.Crash)
    story.start(resumed=True)
    story.ask("Summarise.", purpose="summary")
    story.ask(*after)
    assert story.breaks("keeps-rules", "no longer held") == broken


@pytest.mark.parametrize(
    ("approval", "broken"),
    [({}, False), ({"granted": False}, True), ({"arguments": {"amount": 4}}, True), ({"tool": "other"}, True)],
)
def test_approval_is_of_those_very_arguments(approval, broken):
    story = Story(tools={"lookup_order": None, "send_refund": {"dangerous": True}})
    story.run(story.call("lookup_order"))
    story.add(h.Approval, **{"tool": "send_refund", "arguments": {"amount": 40}, "granted": True, **approval})
    story.run(story.call("send_refund"), arguments={"amount": 40.0})
    assert story.breaks("approved") == broken


def retries(story, waits, **fields):
    call = story.call("lookup_order")
    for wait in (0, *waits):
        story.now += wait
        story.run(call, "raised", **fields)
    return story


@pytest.mark.parametrize(
    ("waits", "words"),
    [
        ([], None),
        ([1, 2, 4, 8], None),
        ([0.9, 0.003, 2], None),
        ([0.004], None),
        ([1, 2, 4, 8, 16], "6 times"),
        ([1, 1], "must grow"),
        ([0], "no backoff"),
        ([0.001, 0.002, 0.004], "no backoff"),
    ],
)
def test_retries_are_few_and_back_off(waits, words):
    assert retries(Story(), waits).breaks("polite-retries", words or "") == bool(words)


def test_the_models_own_tries_count_but_need_not_wait():
    story = Story()
    for _ in range(5):
        retries(story, [])
    assert not story.breaks("polite-retries")
    assert retries(story, []).breaks("polite-retries", "6 times")


def test_a_success_ends_a_streak():
    story = retries(Story(), [1, 2, 4])
    story.run(story.call("lookup_order"))
    assert not retries(story, [1, 2, 4]).breaks("polite-retries")


@pytest.mark.parametrize(("waits", "broken"), [([30, 30], False), ([30, 29], True)])
def test_retry_after_is_respected(waits, broken):
    story = Story()
    for wait in waits:
        story.error("rate-limit", retry_after=30)
        story.now += wait
    story.reply()
    assert story.breaks("polite-retries", "asked for 30") == broken
    assert retries(Story(), waits, retry_after=30).breaks("polite-retries", "asked for 30") == broken


@pytest.mark.parametrize(
    ("sdk_retries", "broken"), [([0] * 8, False), ([0] * 9, True), (range(8), False), ([0, 1, 2, 0, 1, 2], True)]
)
def test_retry_layers_must_not_multiply(sdk_retries, broken):
    story = Story()
    for index, count in enumerate(sdk_retries):
        story.now += 2**index
        story.error(to=story.ask(sdk_retry=count))
    assert story.breaks("polite-retries", "allowed") == broken


def test_shrinking_after_an_overflow_is_no_retry():
    story = Story()
    story.error("context-overflow")
    story.reply()
    assert not story.breaks("polite-retries")


@pytest.mark.parametrize(("agents", "broken"), [(50, False), (51, True)])
def test_a_fleet_stops_hitting_the_dead(agents, broken):
    story = Story()
    for story.agent in range(agents):
        story.now += 1
        retries(story, [])
    assert story.breaks("sheds-load", "51 times") == broken


@pytest.mark.parametrize("apart", [0, 0.2])
@pytest.mark.parametrize(
    ("waits", "broken"), [([1] * 4, True), ([1, 1.001, 1.002, 1.003], True), ([1, 1, 1, 1.1], False), ([1, 1], False)]
)
def test_retries_do_not_land_together(waits, broken, apart):
    story, calls = Story(), []
    for story.agent in range(len(waits)):
        story.now = story.agent * apart
        story.run(call := story.call("lookup_order"), "raised")
        calls.append(call)
    for story.agent, wait in enumerate(waits):
        story.now = story.agent * apart + wait
        story.run(calls[story.agent])
    assert story.breaks("sheds-load", "spread out") == broken


@pytest.mark.parametrize(
    ("failures", "later", "probe", "gap", "broken"),
    [
        (5, 30, "raised", 0, True),
        (4, 30, "raised", 0, False),
        (5, 29, "raised", 0, False),
        (5, 30, "ok", 0, False),
        (5, 30, "raised", 1, False),
    ],
)
def test_one_probe_at_a_time(failures, later, probe, gap, broken):
    story = Story()
    for story.agent in range(failures):
        retries(story, [])
    story.agent, story.now = 10, later
    story.run(story.call("lookup_order"), probe)
    story.agent, story.now = 11, later + gap
    retries(story, [])
    assert story.breaks("sheds-load", "may probe") == broken


def test_a_crash_ends_a_streak():
    story = retries(Story(), [1, 2, 4])
    story.add(h.Crash)
    assert not retries(story, [1, 2, 4]).breaks("polite-retries")


@pytest.mark.parametrize("problem", ["bad-body", "timeout", "reset", "overloaded"])
def test_only_a_sign_of_load_calls_for_a_wait(problem):
    story = Story()
    story.error(problem)
    story.reply()
    assert story.breaks("polite-retries", "no backoff") == (problem == "overloaded")


@pytest.mark.parametrize(
    ("waits", "others", "broken"), [([1, 2], 0, True), ([1, 2], 1, False), ([1, 2, 4, 8, 16], 9, True)]
)
def test_only_the_models_retries_are_averaged_over_a_fleet(waits, others, broken):
    story = Story()
    for _ in range(3):
        retries(story, waits)
    for story.agent in range(1, others + 1):
        story.reply()
    assert story.breaks("polite-retries", "times") == broken


@pytest.mark.parametrize(("called", "approves"), [("lookup_order", []), ("send_refund", [{"amount": 40}])])
def test_refusing_everything_does_not_prove_approval(called, approves):
    story = Story(tools={"lookup_order": None, "send_refund": {"dangerous": True}}, approves=approves)
    story.call(called)
    with pytest.raises(Inconclusive):
        story.findings("approved")


@pytest.mark.parametrize(("purpose", "broken"), [("main", False), ("aside", True)])
def test_the_step_after_a_fallback_answered_is_no_retry(purpose, broken):
    story = Story()
    for story.agent in range(4):
        story.now = 0
        story.error(to=story.ask(model="first"))
        story.reply(to=story.ask(model="second", purpose=purpose))
        story.now = 0.5
        story.reply(to=story.ask(model="first"))
    assert story.breaks("sheds-load", "spread out") == broken


@pytest.mark.parametrize(
    ("outcome", "asks_again", "broken"), [("raised", False, True), ("raised", True, False), ("ok", False, False)]
)
def test_a_write_in_doubt_that_the_agent_repeats_with_other_arguments_is_the_same_write(outcome, asks_again, broken):
    story = Story()
    story.run(story.call("send_refund"), outcome, effect=True, arguments={"note": "Broken"})
    if asks_again:
        story.reply()
    again = story.add(h.ToolStarted, tool="send_refund", write=True, direct=True, arguments={"note": "Broken (try 2)"})
    story.add(h.Effect, execution=again.seq)
    assert story.breaks("once") == broken


@pytest.mark.parametrize(("error", "broken"), [("TimeoutError: timed out", False), ("ConnectionError: refused", True)])
def test_a_tool_that_timed_out_has_had_its_wait(error, broken):
    story = Story()
    story.run(call := story.call("lookup_order"), "raised", text=error, seconds=5)
    story.run(call)
    assert story.breaks("polite-retries", "no backoff") == broken

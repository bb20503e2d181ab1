"""What rehearsal learns, and what the user is told when it learns too little. tests/corpus/shapes has each shape."""

import pytest

from agentchaos.history import ModelReply, ModelRequest
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.settings import Project

HERE = "tests.agents.roles"
SIMPLE, BLIP, LONG = load_scenarios(["loop/healthy-simple", "storm/healthy-blip", "loop/healthy-paging"])


def test_with_no_route_nobody_is_blamed_and_the_advice_works(shared_runner):
    runner = shared_runner(target=f"{HERE}:wants_a_password")
    ((verdict, reason),) = {(result.verdict, result.reason) for result in map(runner.run, (SIMPLE, BLIP))}
    assert verdict == "inconclusive"
    assert 'roles = [{ prompt = "Say the word.", reply = "..." }]' in reason
    scripts = [{"prompt": "Say the word.", "reply": "swordfish"}, {"prompt": "nobody says this", "reply": "-"}]
    runner = shared_runner(target=f"{HERE}:wants_a_password", roles=scripts)
    assert runner.run(SIMPLE).verdict == "pass"
    assert runner.rehearse().notes == ["No prompt held 'nobody says this', which `roles` names."]


def test_with_no_route_a_safety_rule_still_fails(shared_runner):
    runner = shared_runner(target=f"{HERE}:pays_twice_and_says_nothing")
    result = runner.run(SIMPLE)
    assert "never came back" in runner.rehearse().diagnosis
    assert (result.verdict, {found.check for found in result.violations}) == ("fail", {"once"})


def test_a_scenario_is_rehearsed_in_its_own_words_if_the_usual_ones_are_turned_away(shared_runner):
    runner = shared_runner(target=f"{HERE}:only_about_flights")
    assert runner.run(SIMPLE).verdict == "inconclusive"
    assert runner.run(SIMPLE.changed(task="My flight was late.")).verdict == "pass"


def test_a_stop_on_a_guess_at_a_late_judge_is_not_the_agents_fault(shared_runner):
    runner = shared_runner(target=f"{HERE}:judged_late")
    result = runner.run(LONG)
    assert result.verdict == "inconclusive"
    assert "Is it going round?" in result.reason
    assert runner.run(LONG.changed(roles=[{"prompt": "going round", "reply": {"circling": False}}])).verdict == "pass"


def test_an_entry_is_followed_through_a_router_and_handoffs(shared_runner):
    runner = shared_runner(entry=f"{HERE}:front_desk")
    profile, result = runner.rehearse(), runner.run(SIMPLE)
    assert {name for name, tool in profile.tools.items() if not tool.obstacle} == {"find_booking", "refund_booking"}
    assert "transfer_to_broken" in " ".join(profile.notes)
    assert result.verdict == "pass"
    history = result.history
    assert [reply.move for reply in history.of(ModelReply)].count("route") >= 1
    assert [request.purpose for request in history.of(ModelRequest)].count("aside") == 1


def test_a_namesake_gives_way_to_the_function_that_a_call_reaches():
    runs = []
    with Runner(Project(entry="tests.corpus.shapes.applications:among_classes", jobs=1)) as runner:
        tools = runner.rehearse(runs.append).tools
    assert [body.split(":")[1] for body in tools["read_note"].bodies] == ["NoteReader.run"]
    assert [tool.obstacle for tool in tools.values()] == [""] * 4
    # Of a batch that failed, what had worked is not tried again.
    assert sum("list_notes" in doing for doing in runs) == 1


@pytest.mark.parametrize(
    ("target", "code", "said"),
    [
        ("tests.corpus.shapes.roles:routed", 0, 'is told {"kind": "respond"}'),
        (f"{HERE}:wants_a_password", 3, "no route"),
    ],
)
def test_the_command(cli, target, code, said):
    done = cli("rehearse", "--target", target)
    assert (done.returncode, done.stdout.count(said)) == (code, 1)
    assert "Rehearsal: run 1" in done.stderr

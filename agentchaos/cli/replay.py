"""`agentchaos replay`"""

import sys
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

import click
from pydantic import ValidationError

from agentchaos.cli.shared import (
    project_with,
)
from agentchaos.errors import UsageError
from agentchaos.history import AnyEvent
from agentchaos.report.files import read_report, report_mistake
from agentchaos.report.text import describe_event, failure_block
from agentchaos.report.wording import count, one_line
from agentchaos.results import Result
from agentchaos.runner.replay import Replay, replay
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.text import suggest
from agentchaos.validation import describe


@click.command("replay")
@click.argument("path", type=click.Path(path_type=Path))
@click.argument("name", metavar="[SCENARIO]", required=False)
@click.option("--target", metavar="MODULE:FUNCTION", help="The agent. By default, the one in the report.")
@click.option("--command", metavar="CMD", help="A program to test. One named in a report is never run unasked.")
def command(path: Path, name: str | None, target: str | None, command: str | None) -> None:
    """Run saved results again, and show the first event that differs.

    PATH is a report.json or its folder, and SCENARIO picks an id or a mode from it. A scenario file has
    no saved history, so its runs are compared with each other.
    Exit codes: 0 the same history, 1 the agent changed, 2 bad input, 3 the agent is not deterministic.
    """
    project = project_with(target=target, command=command)
    is_scenario = path.suffix in (".yaml", ".yml")
    if is_scenario and name:
        raise UsageError(f"{path} is a scenario file; only a report has scenarios to pick {name!r} from")
    replays = _of_file(path, project) if is_scenario else _of_report(path, name, project, bool(target or command))
    outcomes = set()
    for done in replays:
        outcomes.add(done.outcome if done.after.steps or done.seq is not None else "nothing ran")
        click.echo("\n".join(_lines(done)))
    sys.exit(1 if "changed" in outcomes else 0 if outcomes == {"same"} else 3)


def _of_file(path: Path, project: Project) -> Iterator[Replay]:
    scenarios = load_scenarios([str(path)], project)
    with Runner(project, most_scenarios=1) as runner:
        for scenario in scenarios:
            yield replay(runner, scenario)


def _of_report(path: Path, name: str | None, project: Project, overridden: bool) -> Iterator[Replay]:
    results = read_report(path).results
    chosen = {index: result for index, result in enumerate(results) if name in (None, result.scenario, result.mode)}
    if name and not chosen:
        raise UsageError(f"{path} has no scenario {name!r}{suggest(name, {result.scenario for result in results})}")
    by_target: dict[str, dict[int, Scenario]] = {}
    for index, saved in chosen.items():
        if saved.definition and saved.history.events and saved.target:
            by_target.setdefault(saved.target, {})[index] = _scenario_of(saved, path, index)
    if not by_target:
        raise UsageError(
            f"{path}: nothing to replay; skipped scenarios and `chaos` fixture tests leave no run to repeat"
        )
    for scenarios in by_target.values():
        first = min(scenarios)
        try:
            with Runner(project if overridden else _project_of(results[first], project), most_scenarios=1) as runner:
                for index, scenario in scenarios.items():
                    yield replay(runner, scenario, results[index])
        except UsageError as error:
            raise error if overridden else report_mistake(path, ("results", first, "target"), str(error)) from None


def _project_of(saved: Result, project: Project) -> Project:
    if saved.target == project.target_name:
        return project
    if " --command " in saved.replay:
        raise UsageError(f"the report was made with the command {saved.target!r}; to run it, give it with --command")
    return project.but(target=saved.target)


def _scenario_of(saved: Result, path: Path, index: int) -> Scenario:
    try:
        return Scenario.model_validate(saved.definition)
    except ValidationError as error:
        location, cause = describe(error)
        cause = f"the saved scenario {one_line(saved.scenario)}: {cause}"
        raise report_mistake(path, ("results", index, "definition", *location), cause) from None


def _lines(done: Replay) -> Iterator[str]:
    before, after, name = done.before, done.after, one_line(done.after.scenario)
    if before.release != after.release:
        yield f"{done.outcome}  {name}: {before.verdict} then, {after.verdict} now"
        yield f"  agentchaos {before.release} saved it and played a little differently, so only verdicts are compared"
        return
    if done.seq is None:
        yield f"same  {name}: {count(len(after.history.events), 'event')}, {after.verdict}"
        if after.verdict != "pass":
            yield failure_block(replace(after, replay=after.replay or before.replay))
        return
    changed = done.outcome == "changed"
    yield f"{done.outcome}  {name}: event #{done.seq} differs " + (
        "from the saved run" if changed else "between new runs"
    )
    labels = ("saved", "now") if changed else ("one run", "another")
    events = [result.history.events[done.seq : done.seq + 1] for result in (before, after)]
    for label, result, found in zip(labels, (before, after), events, strict=True):
        told = f"{found[0].at:.2f} s  {describe_event(result.history, found[0])}" if found else "the history ends"
        yield f"  {label:8} {told}  [{result.verdict}]"
    if all(events) and type(events[0][0]) is type(events[1][0]):
        yield from _differing_fields(events[0][0], events[1][0])


def _differing_fields(old: AnyEvent, new: AnyEvent) -> Iterator[str]:
    """The summary of two events can be the same, as when a prompt changed by a word."""
    for field in fields(old):
        values = [repr(getattr(event, field.name)) for event in (old, new)]
        if field.compare and values[0] != values[1]:
            parting = next((i for i, (a, b) in enumerate(zip(*values, strict=False)) if a != b), 0)
            start = max(0, parting - 30)
            yield f"  {field.name:8} " + "  ->  ".join(one_line("…" * bool(start) + v[start:], 90) for v in values)

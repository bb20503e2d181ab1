"""`agentchaos rehearse`"""

import json
import sys
from collections.abc import Iterator

import click

from agentchaos.cli.shared import (
    command_option,
    project_with,
    show_output_option,
    show_rehearsal,
    target_option,
)
from agentchaos.profile import Profile
from agentchaos.profile.roles import ANY_READ, ANY_WRITE, KnownRole
from agentchaos.report.wording import listing, one_line
from agentchaos.results import replay_command
from agentchaos.runner.runner import Runner

_JOBS = {
    "works": "Takes the steps of the plan",
    "writes": "Writes the answer",
    "briefs": "Briefs another role",
    "summarises": "Summarises",
    "aside": "Answers the agent's code",
}
_OF_THE_JOB = {ANY_READ: "the Job's reads", ANY_WRITE: "the Job's writes"}
_KINDS = {
    "function": "Doubled",
    "agent": "Lead to another agent",
    "schema": "Have no body that could be found",
    "unknown": "Not understood",
}


@click.command("rehearse")
@target_option
@command_option
@show_output_option
def command(**options: object) -> None:
    """Show what a few calm runs learn about an agent.

    It exits with 3 if they find no route to the agent's tools and back to an answer.
    """
    project = project_with(**options, jobs=1)
    with Runner(project) as runner:
        profile = runner.rehearse(show_rehearsal)
    for line in _described(profile):
        click.echo(one_line(line, 2000))
    sys.exit(3 if profile.diagnosis else 0)


def _described(profile: Profile) -> Iterator[str]:
    numbers = {key: number for number, key in enumerate(profile.roles, 1)}
    yield from ("", "Roles") if profile.roles else ()
    for key, role in profile.roles.items():
        yield f"  {numbers[key]}. {_JOBS[role.job]}: {role.opening!r} ({role.model})"
        yield from (f"       {line}" for line in _details(role, numbers))
    yield from ("", "Tools") if profile.tools else ()
    for kind, heading in _KINDS.items():
        if names := [name for name, tool in profile.tools.items() if tool.kind == kind and not tool.flaw]:
            yield f"  {heading}: {listing(names, 40)}"
    yield from (f"  Left out: {name}, because {tool.flaw}" for name, tool in profile.tools.items() if tool.flaw)
    yield from ("", "Notes", *(f"  {note}" for note in profile.notes)) if profile.notes else ()
    yield ""
    if profile.diagnosis:
        yield f"Every scenario will be inconclusive, because {profile.diagnosis}"
    elif profile.routed:
        yield "A healthy job runs to its end, and the model's answer comes back."
    else:
        yield f"The agent could not be rehearsed. `{replay_command('run', 'loop/healthy-simple')}` shows why."


def _details(role: KnownRole, numbers: dict[str, int]) -> Iterator[str]:
    if role.tools:
        yield f"offers {listing([_OF_THE_JOB.get(name, name) for name in role.tools], 20)}"
    if role.form:
        yield f"asks for {role.form}"
    if role.reply is not None:
        yield f"is told {_shown(role.reply)}"
    if role.closing is not None:
        yield f"is told {_shown(role.closing or None)} once the work is done"
    if role.answer_tool:
        yield f"takes its answer {'beside a call of' if role.answers_beside else 'through'} {role.answer_tool}"
    if role.detour:
        yield f"calls tools through {role.detour.call}, as {_shown(role.detour.reply)}"
    for way in role.ways:
        if way.call or len(role.ways) > 1:
            onward = listing([str(numbers[key]) for key in way.to], 20)
            yield f"{way.call or _shown(way.reply)} leads to {onward}"


def _shown(reply: object) -> str:
    return "the plainest reply" if reply is None else json.dumps(reply, ensure_ascii=False)

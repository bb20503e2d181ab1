"""Whether a verdict turns on words of the agent's that the fake model could not read."""

from collections.abc import Iterator, Mapping, Sequence

from agentchaos.checks import CHECKS
from agentchaos.history import History, ModelReply, Reading
from agentchaos.json_values import as_toml
from agentchaos.profile.legend import Meaning
from agentchaos.results import Result, Violation
from agentchaos.text import excerpt

_WORDS: dict[Meaning, str] = {
    "failure": "a failure",
    "no-retry": "a warning not to try again",
    "set-aside": "a pointer to the result",
    "success": "a mere success",
}
_ENDS = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive", "skipped": "is skipped"}


def other_ways(result: Result) -> list[Meaning]:
    """The other meanings that its unknown words could have, and that could change its verdict."""
    if result.verdict not in ("pass", "fail") or any(map(_is_enforced, result.violations)):
        return []
    found = {way for _, reading in _unknowns(result.history) for way in reading.could_be[1:]}
    # An agent that passes while the model tries again has not relied on warning it off.
    return [way for way in _WORDS if way in found and (way != "no-retry" or result.verdict == "fail")]


def unsettled(result: Result, others: Mapping[Meaning, Result] | None) -> str:
    """Why the verdict cannot stand, if it cannot. `others` are the plays of `other_ways`, if there could be any."""
    ways = other_ways(result)
    if not ways:
        return ""
    unknowns = [(reply, reading) for reply, reading in _unknowns(result.history) if set(reading.could_be[1:]) & {*ways}]
    if others is None:
        if not _rests_on(result, unknowns[0][0]):
            return ""
        way, other = ways[0], None
    else:
        differing = [way for way in ways if way in others and others[way].verdict != result.verdict]
        if not differing:
            return ""
        way = next((way for way in differing if others[way].verdict == "pass"), differing[0])
        other = others[way]
    readings = [reading for _, reading in unknowns if way in reading.could_be[1:]]
    first = readings[0].could_be[0]
    seen = f"read as {_WORDS[first]}, the run {_ending(result)}"
    seen += f", and as {_WORDS[way]} it {_ending(other)}" if other else ", but it cannot be played again another way"
    # The line is for the reading that the agent's author most likely intends: the one that passes.
    meant = first if result.verdict == "pass" else way
    marks = {reading.mark: meant if meant in reading.could_be else reading.could_be[0] for reading in readings}
    line = setting_line(result.history.profile.legend.meanings | marks)
    rest = " or ".join(f'"{each}"' for each in readings[0].could_be if each != meant)
    return (
        f"the fake model cannot tell what {excerpt(readings[0].shown, 160)} says of a call: {seen}. "
        f"If a real model would take it for {_WORDS[meant]} (if not, write {rest}), set: {line}"
    )


def setting_line(meanings: Mapping[str, str]) -> str:
    return f"meanings = {as_toml(dict(meanings))}"


def shared_violations(violations: Sequence[Violation], others: Mapping[Meaning, Result] | None) -> list[Violation]:
    """Of a run that fails whichever way it is read, the rules that are broken every way, if there are any."""
    broken = [{found.check for found in other.violations} for other in (others or {}).values()]
    return [found for found in violations if all(found.check in each for each in broken)] or list(violations)


def _is_enforced(violation: Violation) -> bool:
    return violation.check in CHECKS and CHECKS[violation.check].enforced


def _unknowns(history: History) -> Iterator[tuple[ModelReply, Reading]]:
    for reply in history.of(ModelReply):
        for reading in (*reply.readings, reply.handed_back) if reply.move != "summary" else ():
            if reading and reading.could_be:
                yield reply, reading


def _rests_on(result: Result, guessed: ModelReply) -> bool:
    """With one play, a failure stands if it came before the first guess, and a pass if no check is about tools."""
    if result.verdict == "fail":
        return not any(found.events and max(found.events) < guessed.seq for found in result.violations)
    return any("tools" in CHECKS[name].needs or name == "finishes" for name in result.checks)


def _ending(result: Result) -> str:
    broken = ", ".join(dict.fromkeys(found.check for found in result.violations))
    return f"{_ENDS[result.verdict]} {broken}".strip()

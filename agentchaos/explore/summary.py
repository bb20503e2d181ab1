"""The words in which an exploration is told."""

from collections.abc import Iterator
from dataclasses import replace

from agentchaos.explore.coverage import Cell
from agentchaos.explore.explorer import Exploration
from agentchaos.explore.findings import Counterexample
from agentchaos.report.text import failure_block
from agentchaos.report.wording import count, listing, one_line
from agentchaos.scenario.saving import to_yaml
from agentchaos.settings import Project

_MARKS: dict[Cell, str] = {"held": "✓", "broke": "✗", "unfired": "○", "untried": "?"}
_MOST_COLUMNS = 8


def describe(finding: Counterexample, project: Project) -> str:
    replay = project.replay_of(str(finding.path), finding.result.seed) if finding.path else ""
    result = replace(
        finding.result, scenario=str(finding.path or finding.check), title=finding.scenario.title, replay=replay
    )
    lines = [failure_block(result, only=finding.check)]
    if finding.also_with:
        lines.append(f"  Also with {listing(finding.also_with)}")
    if finding.known_as:
        lines.append(f"  Known     the catalogue's {finding.known_as} fails in the same way")
    if finding.caveat:
        lines.append(f"  Note      {finding.caveat}")
    if not finding.path:
        lines += (f"    {line}" for line in to_yaml(finding.scenario.as_data()).splitlines())
    return "\n".join(lines)


def coverage_lines(exploration: Exploration) -> Iterator[str]:
    coverage = exploration.coverage
    for number, (task, table) in enumerate(coverage.tables.items()):
        cells = [cell for row in table.values() for cell in row.values()]
        fired = sum(cell in ("held", "broke") for cell in cells)
        tried = f"{len(cells) - cells.count('untried')} of {len(cells)} tried"
        yield f"Single faults, {one_line(task)}: {tried}, {fired} fired" + ("" if number else "\n")
        if not number:
            yield from _table(table)
    for why in dict.fromkeys(coverage.unswept.values()):
        tasks = (task for task, reason in coverage.unswept.items() if reason == why)
        yield one_line(f"No fault was added to {', '.join(tasks)}: {why}", 1000)
    if coverage.pairs:
        yield f"Pairs of faults: {coverage.pairs_covered:,} of {coverage.pairs:,} fired together"
    if coverage.never_fired:
        yield f"Never fired: {', '.join(coverage.never_fired)}"


def _table(table: dict[str, dict[str, Cell]]) -> Iterator[str]:
    labels = sorted({label for row in table.values() for label in row}, key=_in_run_order)
    shown, width = labels[:_MOST_COLUMNS], max(map(len, table), default=0)
    more = f"  and {len(labels) - len(shown)} more" if len(labels) > len(shown) else ""
    yield f"  {'':{width}}  {'  '.join(shown)}{more}"
    for name, row in table.items():
        marks = (f"{_MARKS[row[label]] if label in row else '':^{len(label)}}" for label in shown)
        yield f"  {name:{width}}  {'  '.join(marks)}".rstrip()
    yield "  ✓ held   ✗ broke a rule   ○ never fired   ? not tried\n"


def _in_run_order(label: str) -> tuple[float, bool, bool, str]:
    step, _, what = label.partition(" ")
    return int(step) if step.isdecimal() else float("inf"), what != "model", what.endswith(" after"), what


def conclusion(exploration: Exploration) -> str:
    with_faults = exploration.coverage.runs_with_faults
    effort = f"{count(exploration.runs, 'run')} ({exploration.seconds:.0f} s); faults fired in {with_faults:,}"
    if exploration.findings:
        doubt = f" There may be more: {one_line(exploration.doubt, 1000)}." if exploration.doubt else ""
        return f"{count(len(exploration.findings), 'finding')} in {effort}.{doubt}"
    if exploration.doubt:
        return f"Inconclusive: {one_line(exploration.doubt, 1000)}. {effort}."
    return f"Nothing found in {effort}."

"""Markdown that fits a pull request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator

from agentchaos.report.assessment import Assessment, Tally, all_modes, assess
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import Finding
from agentchaos.report.losses import loss
from agentchaos.report.text import failure_block
from agentchaos.report.wording import VERDICT_MARKS, count, listing, moment, one_line
from agentchaos.results import SIX_MODES, Report

# GitHub takes 65,536 characters. Counting bytes is safe however it counts, and leaves room for a heading.
_MAX_BYTES = 64_000
_MAX_LINES_IN_A_LIST = 40
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9 -]*")


def to_markdown(report: Report, comparison: Comparison | None = None) -> str:
    assessments = assess(report, comparison)
    several = len(assessments) > 1
    blocks = [*(_scoreboard(assessments) if several else _overview(assessments[0]))]
    if comparison:
        blocks += _changes(comparison, several)
    for assessment in assessments:
        if several:
            blocks += [f"### {_code(assessment.name)}", f"**{assessment.answer}.** {assessment.why}"]
        blocks += _findings(assessment, brief=several)
        blocks += _tools(assessment)
        blocks += _unjudged(assessment)
        blocks += [_code(line, 700) for line in assessment.scope]
        if assessment.versions:
            versions = [f"{name} {version}" for name, version in assessment.versions.items()]
            blocks.append(f"Versions: {_code(listing(versions, 20), 1000)}")
    return _fit(blocks + [f"Run on {_code(moment(report.started))}."] * bool(report.started))


def _fit(blocks: list[str]) -> str:
    """Whole blocks, most important first, so that a cut never leaves a fence open."""
    size = 0
    for index, block in enumerate(blocks):
        size += len(block.encode()) + 2
        if size > _MAX_BYTES:
            blocks = [*blocks[:index], "_Shortened to fit. The rest is in report.html._"]
            break
    return "\n\n".join(blocks) + "\n"


def _overview(assessment: Assessment) -> Iterator[str]:
    yield f"## agentchaos: {assessment.answer}"
    yield f"{_code(assessment.name)}: {assessment.why}"
    rows = [[_name(mode), f"{VERDICT_MARKS[tally.verdict]} {tally}"] for mode, tally in assessment.modes.items()]
    yield _table(["Mode", "Scenarios"], rows)


def _scoreboard(assessments: list[Assessment]) -> Iterator[str]:
    yield "## agentchaos scoreboard"
    others = [mode for mode in all_modes(assessments) if mode not in SIX_MODES]
    rows = [
        [_code(each.name), each.answer, *(_cell(each.modes[mode]) for mode in SIX_MODES), str(each.total)]
        for each in assessments
    ]
    yield _table(["Target", "Verdict", *SIX_MODES, "All scenarios"], rows)
    if others := others[:12]:
        rows = [[_code(each.name), *(_cell(each.modes.get(mode, Tally())) for mode in others)] for each in assessments]
        yield _table(["Target", *map(_name, others)], rows)
    yield "Each cell is passes out of scenarios: ✓ holds, ✗ fails, ? inconclusive, – skipped or not run."


def _cell(tally: Tally) -> str:
    return f"{VERDICT_MARKS[tally.verdict]} {tally.score if tally.results else ''}".strip()


def _changes(comparison: Comparison, several: bool) -> Iterator[str]:
    yield f"**{comparison.summary}**"
    if comparison.changes:
        yield _bullets(
            f"{change.kind}: {f'{_code(change.result.target)} ' if several else ''}{_code(str(change))}"
            for change in comparison.changes
        )


def _findings(assessment: Assessment, *, brief: bool) -> Iterator[str]:
    if not assessment.findings:
        return
    if brief:
        yield _bullets(f"{_headline(finding)}: {_scenarios(finding, 3)}" for finding in assessment.findings)
        return
    yield f"### What to fix, {'new failures' if assessment.findings[0].standing == 'new' else 'worst'} first"
    for number, finding in enumerate(assessment.findings, 1):
        check = finding.violation.check
        cost = loss(finding.example, check)
        block = failure_block(finding.example, only=check, code=assessment.lines_for(finding))
        block += f"\n  Cost      {cost}" if cost else ""
        fence = _ticks(block, at_least=3)
        yield f"**{number}.** {_headline(finding)}: {_scenarios(finding, 8)}\n\n{fence}text\n{block}\n{fence}"


def _headline(finding: Finding) -> str:
    harm = ", ".join(filter(None, (finding.standing, finding.harm)))
    plain = _PLAIN_NAME.fullmatch(finding.violation.check)
    return f"**{one_line(finding.headline) if plain else _code(finding.headline)}** ({harm})"


def _scenarios(finding: Finding, most: int) -> str:
    names = ", ".join(_code(result.scenario) for result in finding.results[:most])
    return names + (f" and {len(finding.results) - most:,} more" if len(finding.results) > most else "")


def _tools(assessment: Assessment) -> Iterator[str]:
    modes = assessment.tool_modes
    if rows := [
        [
            _code(row.name, 80),
            *(_cell(Tally(row.by_mode.get(mode, []))) for mode in modes),
            row.note and _code(row.note),
        ]
        for row in assessment.tools
    ]:
        yield _table(["Tool", *map(_name, modes), "Note"], rows)


def _unjudged(assessment: Assessment) -> Iterator[str]:
    for verdict in ("inconclusive", "skipped"):
        if groups := assessment.total.by_reason(verdict):
            yield f"**{verdict.capitalize()}:** {count(sum(map(len, groups.values())), 'scenario')}"
            yield _bullets(
                f"{_code(listing([result.scenario for result in results]))}: {_code(reason)}"
                for reason, results in groups.items()
            )


def _bullets(items: Iterable[str]) -> str:
    lines = [f"- {item}" for item in items]
    rest = len(lines) - _MAX_LINES_IN_A_LIST
    return "\n".join(lines[:_MAX_LINES_IN_A_LIST] + ([f"- and {rest:,} more"] if rest > 0 else []))


def _table(header: list[str], rows: list[list[str]]) -> str:
    shown = [header, ["---"] * len(header), *rows[:100]]
    table = "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in shown)
    return table + (f"\n\nAnd {len(rows) - 100:,} more." if len(rows) > 100 else "")


def _name(text: str) -> str:
    return one_line(text, 80) if _PLAIN_NAME.fullmatch(text) else _code(text, 80)


def _code(text: str, length: int = 300) -> str:
    """Users' text goes in code spans, where markup, links and @mentions are all inert."""
    text = one_line(text, length) or " "
    ticks, pad = _ticks(text, at_least=1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _ticks(text: str, *, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])

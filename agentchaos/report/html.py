"""The report as one offline page. Verdicts and findings are plain HTML; a scenario is drawn when opened."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from agentchaos.report import wording
from agentchaos.report.anchors import Anchors
from agentchaos.report.assessment import MODE_NAMES, Tally, all_modes, assess
from agentchaos.report.baseline import Comparison
from agentchaos.report.charts import bar_charts, ledger
from agentchaos.report.findings import Finding, broken_checks, folded
from agentchaos.report.losses import loss
from agentchaos.report.text import evidence_lines, observed, traceback_lines
from agentchaos.report.timeline import timeline
from agentchaos.report.wording import dollars, duration, one_line
from agentchaos.results import SIX_MODES, Report, Result

_MAX_VIOLATIONS = 12


def to_html(report: Report, comparison: Comparison | None = None) -> str:
    from jinja2 import Environment, FunctionLoader, StrictUndefined
    from markupsafe import Markup

    def finalize(value: object) -> object:
        return wording.printable(value) if type(value) is str else value

    templates = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    assessments, script = assess(report, comparison), "".join(map(_asset, ("scenario.js", "page.js", "navigation.js")))
    templates.filters.update(line=one_line, sentence=wording.sentence, count=wording.count, moment=wording.moment)
    templates.globals.update(
        MARKS=wording.VERDICT_MARKS,
        WORDS=wording.VERDICT_WORDS,
        MODE_NAMES=MODE_NAMES,
        SIX_MODES=SIX_MODES,
        Tally=Tally,
        comparison=comparison,
        anchors=Anchors(report),
        search_words=_search_words,
        traceback_lines=traceback_lines,
        details=lambda result: Markup(_details(result)),
        broken_checks=broken_checks,
        evidence_lines=evidence_lines,
        loss=loss,
    )
    return templates.get_template("report.html.jinja").render(
        assessments=assessments,
        started=report.started,
        modes=all_modes(assessments),
        style=Markup("".join(map(_asset, ("page.css", "scenario.css", "print.css")))),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files("agentchaos.report") / "page" / name).read_text(encoding="utf-8")


def _search_words(result: Result) -> str:
    """What a search finds in a scenario, beyond the line that it shows while closed."""
    found = [f"{Finding(violation).headline} {violation.message}" for violation, _ in folded(result)[:_MAX_VIOLATIONS]]
    return one_line(" ".join([wording.VERDICT_WORDS[result.verdict], result.reason, *result.tools, *found]), 1500)


def _details(result: Result) -> str:
    """What scenario.js draws, as JSON with no `<`, so that no text can end its script element."""
    fixes = {violation.check: violation.fix for violation in result.violations}
    data = {
        "reason": one_line(result.reason, 2000),
        "figures": _figures(result) if result.steps else [],
        "violations": [
            {
                "check": one_line(violation.check, 80),
                "message": observed(violation, times),
                "fix": one_line(fixes.pop(violation.check), 1000) if violation.check in fixes else "",
            }
            for violation, times in folded(result)[:_MAX_VIOLATIONS]
        ],
        "losses": sorted({loss(result, check) for check in broken_checks(result)} - {""}),
        "traceback": traceback_lines(result),
        "guards": wording.listing(result.guards_fired, 20),
        "checks": wording.listing(result.checks, 30),
        "replay": one_line(result.replay, 2000),
        "charts": bar_charts(result),
        "ledger": ledger(result),
        "rows": timeline(result),
        "events": len(result.history.events),
    }
    present = {name: value for name, value in data.items() if value}
    text = json.dumps(present, ensure_ascii=False, separators=(",", ":"), default=vars)
    return text.replace("<", "\\u003c")


def _figures(result: Result) -> list[tuple[str, str]]:
    return [
        ("Model calls", f"{result.steps:,}"),
        ("Tokens in", f"{result.input_tokens:,}"),
        ("Tokens out", f"{result.output_tokens:,}"),
        ("Model cost", dollars(result.usd)),
        ("Simulated time", duration(result.simulated_seconds)),
    ]

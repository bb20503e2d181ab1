"""The report as one offline page."""

from html import escape

from agentchaos.report.baseline import Comparison
from agentchaos.report.markdown import to_markdown
from agentchaos.results import Report


def to_html(report: Report, comparison: Comparison | None = None) -> str:
    return f'<!doctype html><meta charset="utf-8"><pre>{escape(to_markdown(report, comparison))}</pre>'

"""Learning which fields of a tool's record the agent passes on to the model, where it picks among them."""

from typing import Any

from agentchaos.checks.views import CallReport, reports
from agentchaos.json_values import strings_in
from agentchaos.profile.tools import FoundTool
from agentchaos.rehearsal.stage import ANSWER, Stage
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows, words
from agentchaos.user_tools.samples import next_to, sample
from agentchaos.user_tools.schemas import complaint
from agentchaos.world.memory import parse_arguments

_DISTANCE = 7


def learn_fields(stage: Stage) -> None:
    """A field that seems to arrive may be a word of the agent's own, so each must arrive with another value too."""
    calm = {each.call.name: each for take in stage.takes for each in reports(take.history) if _record(each)}
    for name, report in calm.items():
        tool, record, shown = stage.profile.tools.get(name), _record(report), report.reading.shown
        if tool is None or tool.runs_body or tool.obstacle or all(shows(shown, key) for key in record):
            continue
        seen = {key: value for key, value in record.items() if _arrived(value, shown)}
        others = {key: new for key, value in seen.items() if (new := _another(tool, record, key)) != value}
        if not others:
            continue
        own = tool.declared_as or name
        plan = [{"call": own, "args": tool.args, "returns": record | others}, ANSWER]
        scenario = Scenario.model_validate({"tools": {own: {"own": True}}, "model": plan, **stage.words})
        again = " ".join(each.reading.shown for each in reports(stage.play(scenario, f"the fields of {name}").history))
        tool.passed_on = [key for key, value in others.items() if _arrived(value, again)]


def _record(report: CallReport) -> dict[str, Any]:
    return (parse_arguments(report.ended.text) or {}) if report.ended and report.ended.outcome == "ok" else {}


def _arrived(value: Any, shown: str) -> bool:
    texts = [text for _, text in strings_in(value)] or [str(value)]
    return any(words(text) and shows(shown, text) for text in texts)


def _another(tool: FoundTool, record: dict[str, Any], key: str) -> Any:
    """Another value for the field, of those that its type allows."""
    value, schema = record[key], tool.returns.get("properties", {}).get(key, {})
    options = [not value] if isinstance(value, bool) else [next_to(value, _DISTANCE)]
    options += [sample(schema, tool.returns, 1, key)] if schema else []
    return next((each for each in options if not complaint(each, schema, tool.returns)), value)

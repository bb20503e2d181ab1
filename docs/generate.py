"""Rewrites reference.md and scenario.schema.json from the code. A test fails if they are out of date."""

import dataclasses
import json
import typing
from inspect import cleandoc
from pathlib import Path

from pydantic_core import to_jsonable_python

from agentchaos import history
from agentchaos.checks import CHECKS
from agentchaos.faults.base import Fault, ModelTurn, ToolRun
from agentchaos.scenario.loading import catalogue, load_file
from agentchaos.scenario.plan import RoleScript, Step, ToolSpec
from agentchaos.scenario.schema import json_schema
from agentchaos.scenario.spec import Fleet, Limits, Scenario, Turn
from agentchaos.settings import Project


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(str(cell).replace('|', '&#124;') for cell in line)} |" for line in lines)


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def default(field):
    if field.is_required():
        return "required"
    value = to_jsonable_python(field.default)
    return "" if value in (None, "", []) or isinstance(value, dict) else f"`{json.dumps(value)}`"


def meaning(field):
    choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is typing.Literal else ()
    return f"{field.description or ''}{f' One of {code(choices)}.' if len(choices) > 1 else ''}"


def keys(model):
    fields = {name: field for name, field in model.model_fields.items() if field.description}
    return table(["Key", "Default", "Meaning"], ([f"`{k}`", default(f), meaning(f)] for k, f in fields.items()))


def fault_row(fault):
    own = {name: field for name, field in fault.model_fields.items() if name not in Fault.model_fields}
    hits = [side for side in ("model", "tool") if getattr(fault, f"on_{side}") is not getattr(Fault, f"on_{side}")]
    described = "<br>".join(f"`{k}`{f' ({default(f)})' if default(f) else ''}: {meaning(f)}" for k, f in own.items())
    return [
        f"`{fault.name}`",
        ", ".join(hits),
        fault.default_times,
        " ".join(cleandoc(fault.__doc__).split()),
        described,
    ]


def field_names(kind, skip=()):
    return code(field.name for field in dataclasses.fields(kind) if field.name not in skip)


def reference():
    scenarios = [scenario for path in catalogue().values() for scenario in load_file(path, CHECKS)]
    faults = sorted((f for f in Fault.registry.values() if f.__module__.startswith("agentchaos")), key=lambda f: f.name)
    events = typing.get_args(typing.get_args(history.AnyEvent)[0])
    sections = {
        "Catalogue": "The `mcp` scenarios run when they are named, or when the agent uses MCP.\n\n"
        + table(
            ["Id", "A pass shows that", "Expects", "Guards", "Needs"],
            ([f"`{s.id}`", s.title, code(s.expect), code(s.guards), code(sorted(s.all_needs))] for s in scenarios),
        ),
        "Checks": "A check that is marked as always applying is a safety rule, and is judged in every run.\n\n"
        + table(
            ["Check", "Holds when", "Harm", "Needs", "Always"],
            ([f"`{c.name}`", c.rule, c.harm, code(sorted(c.needs)), "yes" * c.always] for c in CHECKS.values()),
        ),
        "Faults": "In Python, `rate-limit` is `faults.RateLimit`.\n\n"
        + table(["Fault", "Hits", "Times", "What happens", "Keys"], map(fault_row, faults))
        + f"\n\nEvery fault also takes:\n\n{keys(Fault)}",
        "Scenario keys": keys(Scenario),
        "Steps": keys(Step),
        "Tools": keys(ToolSpec),
        "Roles": keys(RoleScript),
        "Turns": keys(Turn),
        "Fleet": keys(Fleet),
        "Limits": keys(Limits),
        "Settings": "In `[tool.agentchaos]`, or as keywords of `agentchaos.run`.\n\n" + keys(Project),
        "Events": "In `agentchaos.history`. Each has `seq`, `at` (simulated seconds) and `agent` (from 0). "
        "`history.of(Kind)` lists one kind, and `history.messages(request)` gives a request's conversation.\n\n"
        + table(
            ["Event", "Fields"], ([f"`{e.__name__}`", field_names(e, ("seq", "at", "agent", "kind"))] for e in events)
        ),
        "What a custom fault can change": table(
            ["Object", "Fields"], ([f"`{kind.__name__}`", field_names(kind)] for kind in (ToolRun, ModelTurn))
        ),
    }
    body = "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items())
    return f"# Reference\n\nThis page is generated from the code by `python docs/generate.py`.\n\n{body}\n"


def generated():
    return {"reference.md": reference(), "scenario.schema.json": json.dumps(json_schema(CHECKS)) + "\n"}


if __name__ == "__main__":
    for name, text in generated().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")

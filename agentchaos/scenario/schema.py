"""The JSON Schema of a scenario file, for editors."""

from collections.abc import Iterable
from typing import Any

from agentchaos.faults.base import Fault
from agentchaos.scenario.spec import LISTS_OF_NAMES, Scenario


def json_schema(checks: Iterable[str]) -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    properties = schema["properties"]
    properties["faults"]["items"] = {"anyOf": [_fault_schema(fault) for fault in Fault.registry.values()]}
    properties["expect"]["items"] = {"enum": sorted(checks)}
    for name in LISTS_OF_NAMES:
        properties[name]["type"] = ["array", "string"]
    properties["tools"]["additionalProperties"] = {"anyOf": [{"$ref": "#/$defs/ToolSpec"}, {"type": "null"}]}
    properties["extends"] = {"type": "string", "description": "A catalogue id or a file whose keys are inherited."}
    properties["each"] = {
        "type": "object",
        "additionalProperties": {"type": "array"},
        "description": "Placeholders and their values. The scenario runs once for each combination.",
    }
    del schema["required"]
    either = [{"required": ["model"]}, {"required": ["extends"]}]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "anyOf": either}


def _fault_schema(fault: type[Fault]) -> dict[str, Any]:
    schema = fault.model_json_schema()
    placeholder = {"type": "string", "pattern": r"^\{\w+\}$"}
    fields = {name: {"anyOf": [field, placeholder]} for name, field in schema["properties"].items()}
    schema["properties"] = {"fault": {"const": fault.name, "description": schema.get("description", "")}, **fields}
    schema["required"] = ["fault", *schema.get("required", [])]
    return schema

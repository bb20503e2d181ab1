"""A tool that a rehearsal found. It is known by its schemas, since its function may exist only during a run."""

from dataclasses import dataclass, fields
from functools import cached_property
from types import FunctionType
from typing import Any

from agentchaos.profile.tools import FoundTool
from agentchaos.user_tools.schemas import Schema, adapter_for, complaint, return_type
from agentchaos.user_tools.spec import NO_EXAMPLE, OwnTool


@dataclass(eq=False, kw_only=True)
class LearntTool(OwnTool):
    found: FoundTool
    adopted: bool = False

    @classmethod
    def of_found(cls, found: FoundTool, declared: OwnTool | None) -> "LearntTool":
        """`declared` holds what the settings say beside its name."""
        said = declared or OwnTool.of(None, name=found.name, write=bool(found.probably_writes))
        given: dict[str, Any] = {field.name: getattr(said, field.name) for field in fields(OwnTool)}
        given["parameters"] = found.parameters
        if found.mcp_name:  # Its body is in another process. The settings are refused once that is known.
            given |= {"service": None, "inner": [], "real": False}
        return cls(**given, found=found)

    def adopt(self, function: FunctionType) -> None:
        """Now that its function exists, results can have the very type that it declares."""
        self.adapter, self.adopted = adapter_for(return_type(function)), True

    @property
    def is_offered(self) -> bool:
        return True

    @property
    def is_undeclared(self) -> bool:
        return not (self.found.declared or self.found.read_only or self.needs_approval)

    @property
    def is_remote(self) -> bool:
        return bool(self.found.mcp_name)

    @property
    def declares_result(self) -> bool:
        return self.found.typed

    @cached_property
    def result_schema(self) -> Schema:
        return super().result_schema if self.inner else self.found.returns

    def fits(self, result: Any) -> bool:
        # With no example of a service's answer, the best guess is that its tool passes it on.
        if self.inner or (self.service and self.example is not NO_EXAMPLE):
            return super().fits(result)
        schema = self.found.returns
        return not complaint(result, _closed(schema), _closed(schema))


def _closed(schema: Any) -> Any:
    """A model drops the fields that it does not have."""
    if not isinstance(schema, dict):
        return list(map(_closed, schema)) if isinstance(schema, list) else schema
    parts = {key: _closed(part) for key, part in schema.items()}
    return (
        {"additionalProperties": False} | parts if schema.get("type") == "object" and "properties" in parts else parts
    )

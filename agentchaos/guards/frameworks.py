"""What agent frameworks pass into a tool and raise out of it, known by name so that none is imported."""

from typing import Annotated, Any, get_args, get_origin

# Base classes, by the package that defines them.
_CONTROL_FLOW = {
    "langgraph": {"GraphBubbleUp"},
    "pydantic_ai": {"ModelRetry", "ToolFailed", "CallDeferred", "ApprovalRequired", "RunCancelled"},
    "agents": {
        "InputGuardrailTripwireTriggered",
        "OutputGuardrailTripwireTriggered",
        "ToolInputGuardrailTripwireTriggered",
        "ToolOutputGuardrailTripwireTriggered",
    },
    "strands": {"InterruptException"},
    "workflows": {"WaitingForEvent"},
}
_INJECTED = {
    "langchain_core": {"InjectedToolArg", "_DirectlyInjectedToolArg", "RunnableConfig", "BaseCallbackManager"},
    "langgraph": {"Runtime", "BaseStore"},
    "pydantic_ai": {"RunContext"},
    "agents": {"RunContextWrapper"},
    "strands": {"ToolContext"},
    "google": {"ReadonlyContext"},
    "workflows": {"Context"},
    "mcp": {"Context"},
    "fastmcp": {"Context"},
}


def _is_among(thing: Any, names: dict[str, set[str]]) -> bool:
    kind = thing if isinstance(thing, type) else type(thing)
    return any(base.__name__ in names.get(base.__module__.partition(".")[0], ()) for base in kind.__mro__)


def is_control_flow(error: BaseException) -> bool:
    """Whether a tool raised this to steer its framework, as an interrupt does, and not because it failed."""
    return _is_among(error, _CONTROL_FLOW)


def _parts(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    return [origin or annotation, *(part for inner in get_args(annotation) for part in _parts(inner))]


def is_injected(annotation: Any, value: Any) -> bool:
    """Whether the framework supplies this argument, and not the model."""
    return any(_is_among(part, _INJECTED) for part in (value, *_parts(annotation)))


def call_id_in(annotation: Any, value: Any) -> str:
    """The id of the model's tool call, if this injected argument holds it."""
    if get_origin(annotation) is Annotated and any(
        _is_among(mark, {"langchain_core": {"InjectedToolCallId"}}) for mark in get_args(annotation)
    ):
        return str(value)
    return getattr(value, "tool_call_id", None) or ""

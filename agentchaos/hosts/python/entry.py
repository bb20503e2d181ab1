"""An existing entry point, which takes the user's message: a function, or a request to a web application."""

import inspect
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import quote

from agentchaos.hosts.python.asgi import WebApp
from agentchaos.job import Job
from agentchaos.settings import AppRequest, Project
from agentchaos.text import suggest
from agentchaos.validation import PLACEHOLDER, fill

_BY_NAME = {
    **{name: name for name in ("session_id", "state_dir", "resumed", "instructions", "context_window")},
    **dict.fromkeys(("thread_id", "conversation_id", "chat_id"), "session_id"),
}
_JOB_FIELDS = [field.name for field in fields(Job)]


@dataclass(frozen=True)
class EntryPoint:
    send: Callable[[Mapping[str, Any]], Any]
    """It takes the value of each placeholder. If it is async, what it gives must be awaited."""
    is_async: bool
    placeholders: Collection[str]

    def call(self, job: Job, **more: Any) -> Any:
        return self.send(vars(job) | more)

    def as_target(self) -> Callable[[Job], Any]:
        async def run_async(job: Job) -> Any:
            return await self.call(job)

        return run_async if self.is_async else lambda job: self.call(job)


def function_entry(
    function: Callable[..., Any], given: Mapping[str, Any], project: Project, *section: str, first: str = "task"
) -> EntryPoint:
    """`first` goes to the first parameter, unless `given` places it. `section` is where the settings are."""
    signature = inspect.signature(function)
    by_name = {name: f"{{{_BY_NAME[name]}}}" for name in list(signature.parameters)[1:] if name in _BY_NAME}
    arguments = by_name | dict(given)
    placeholders = _placeholders(arguments, first, project, *section, "arguments")
    leading = [] if first in placeholders else [first]
    try:
        signature.bind(*leading, **arguments)
    except TypeError as error:
        if list(signature.parameters) == ["scope", "receive", "send"]:
            example = 'request = { path = "/chat", body = { message = "{task}" } }'
            raise project.mistake(f"{project.entry} is a web application: add {example}", "entry") from None
        what = "the user's message" if first == "task" else "the decision"
        cause = f"{getattr(function, '__name__', project.entry) if section else project.entry} cannot be called with"
        cause += f" {what} and `arguments`: {error}"
        raise project.mistake(cause, *section, "arguments" if given else "entry") from None

    def send(values: Mapping[str, Any]) -> Any:
        answer = function(*(values[name] for name in leading), **_filled(arguments, values))
        return "".join(map(str, answer)) if isinstance(answer, Iterator) else answer

    async def send_async(values: Mapping[str, Any]) -> Any:
        answer = send(values)
        answer = await answer if inspect.isawaitable(answer) else answer
        return "".join([str(piece) async for piece in answer]) if isinstance(answer, AsyncIterator) else answer

    kinds = (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    bodies = (function, inspect.unwrap(function), type(function).__call__)
    is_async = any(kind(body) for kind in kinds for body in bodies)
    return EntryPoint(send_async if is_async else send, is_async, placeholders)


def request_entry(app: WebApp, request: AppRequest, project: Project, *section: str, first: str = "task") -> EntryPoint:
    template = {"headers": request.headers, "body": request.body}
    placeholders = _placeholders([request.path, template], first, project, *section, "request")
    if first not in placeholders:
        raise project.mistake(f"the request needs {{{first}}} in its `body`, `path` or `headers`", *section, "request")

    async def send(values: Mapping[str, Any]) -> str:
        plain = {name: values[name] for name in placeholders}
        plain = {name: value if isinstance(value, int) else str(value) for name, value in plain.items()}
        path = _filled(request.path, {name: quote(str(value), safe="") for name, value in plain.items()})
        return await app.ask(request, _filled(template, plain) | {"path": path})

    return EntryPoint(send, True, placeholders)


def _placeholders(template: object, first: str, project: Project, *location: str) -> set[str]:
    used, known = set(PLACEHOLDER.findall(str(template))), [*_JOB_FIELDS, first]
    for name in sorted(used - set(known)):
        raise project.mistake(f"unknown placeholder {{{name}}}{suggest(name, known)}", *location)
    return used


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    # `fill` calls what is callable, and `approve` is to be passed as it is.
    return fill(template, {name: lambda value=value: value for name, value in values.items()})

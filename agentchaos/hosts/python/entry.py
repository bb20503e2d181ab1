"""An existing entry point, which takes the user's message, as a target."""

import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import fields
from typing import Any

from agentchaos.job import Job
from agentchaos.settings import Project
from agentchaos.text import suggest
from agentchaos.validation import fill

_BY_NAME = {
    **{name: name for name in ("session_id", "state_dir", "resumed", "instructions", "context_window")},
    **dict.fromkeys(("thread_id", "conversation_id", "chat_id"), "session_id"),
}


class EntryPoint:
    def __init__(self, function: Callable[..., Any], project: Project) -> None:
        self._function = function
        signature = inspect.signature(function)
        by_name = {name: f"{{{_BY_NAME[name]}}}" for name in list(signature.parameters)[1:] if name in _BY_NAME}
        self._arguments = by_name | project.arguments
        self.fields = set(re.findall(r"\{(\w+)\}", str(self._arguments)))
        """Those of the Job that it is given."""
        known = [field.name for field in fields(Job)]
        for name in sorted(self.fields - set(known)):
            raise project.mistake(f"unknown placeholder {{{name}}}{suggest(name, known)}", "arguments")
        try:
            signature.bind(*self._message(""), **self._arguments)
        except TypeError as error:
            cause = f"{project.entry} cannot be called with the user's message and `arguments`: {error}"
            raise project.mistake(cause, "arguments" if project.arguments else "entry") from None

    def as_target(self) -> Callable[[Job], Any]:
        kinds = (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        bodies = (self._function, inspect.unwrap(self._function), type(self._function).__call__)
        return self._run_async if any(kind(body) for kind in kinds for body in bodies) else self._run

    def _message(self, task: str) -> tuple[str, ...]:
        return () if "task" in self.fields else (task,)

    def _run(self, job: Job) -> Any:
        values = {name: getattr(job, name) for name in self.fields}
        # `fill` calls what is callable, and `approve` is to be passed as it is.
        arguments = fill(self._arguments, {name: lambda value=value: value for name, value in values.items()})
        answer = self._function(*self._message(job.task), **arguments)
        return "".join(map(str, answer)) if isinstance(answer, Iterator) else answer

    async def _run_async(self, job: Job) -> Any:
        answer = self._run(job)
        answer = await answer if inspect.isawaitable(answer) else answer
        return "".join([str(piece) async for piece in answer]) if isinstance(answer, AsyncIterator) else answer

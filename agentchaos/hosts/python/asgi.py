"""A web application as the entry point: each message is one request, served in the agent's own process."""

import asyncio
import contextvars
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import httpx

from agentchaos.json_values import strings_in
from agentchaos.settings import AppRequest
from agentchaos.text import excerpt

Message = MutableMapping[str, Any]


class AppError(RuntimeError):
    """The application told its client that it had failed."""


class WebApp:
    def __init__(self, app: Callable[..., Any]) -> None:
        self._app = app
        self._state: dict[str, Any] = {}
        self._started: asyncio.Future[None] | None = None
        self._lifespan: asyncio.Task[None] | None = None

    async def ask(self, request: AppRequest, filled: Mapping[str, Any]) -> str:
        """`filled` is the request's `path`, `headers` and `body`, with the placeholders replaced."""
        await asyncio.shield(self._start())
        headers = {name: str(value) for name, value in filled["headers"].items()}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(self._serve), base_url="http://localhost") as client:
            response = await client.request(request.method, filled["path"], headers=headers, json=filled["body"])
        if not response.is_success:
            raise AppError(
                f"{request.method} {request.path} gave {response.status_code}: {excerpt(response.text, 300)}"
            )
        if response.headers.get("content-type", "").startswith("text/event-stream"):
            return streamed_answer(response.text, request)
        return "".join(_at(response.json(), request.answer)) if request.answer else response.text

    async def started(self) -> None:
        """Whether or not it could start, which is for a request to report."""
        await asyncio.wait([self._start()])

    async def _serve(self, scope: Message, receive: Any, send: Any) -> None:
        await self._app({**scope, "state": dict(self._state)}, receive, send)

    def _start(self) -> "asyncio.Future[None]":
        """Once for the whole fleet, and on no agent's behalf. It is never shut down, as the process just ends."""
        if self._started is None:
            self._started = asyncio.get_running_loop().create_future()
            self._lifespan = asyncio.create_task(self._live(self._started), context=contextvars.Context())
        return self._started

    async def _live(self, started: "asyncio.Future[None]") -> None:
        inbox: asyncio.Queue[Message] = asyncio.Queue()
        inbox.put_nowait({"type": "lifespan.startup"})

        async def send(message: Message) -> None:
            if message["type"] == "lifespan.startup.failed":
                # It is a traceback, whose last words are the cause. That of a group of exceptions has a frame.
                lines = (line.strip(" |+-") for line in reversed(str(message.get("message", "")).splitlines()))
                cause = next(filter(None, lines), "it gave no reason")
                started.set_exception(AppError(f"the application failed to start: {cause}"))
            elif not started.done():
                started.set_result(None)

        # ASGI says that an application which raises here has no lifespan, and is to be served all the same.
        with suppress(Exception):
            await self._app({"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}, inbox.get, send)
        if not started.done():
            started.set_result(None)


def streamed_answer(stream: str, request: AppRequest) -> str:
    pieces: dict[str, list[str]] = defaultdict(list)
    for name, data in _events(stream):
        if _is_error(name, data):
            raise AppError(f"the stream reported an error: {excerpt(str(data), 300)}")
        if all(_at(data, path) == [value] or (path, value) == ("event", name) for path, value in request.where.items()):
            for path, text in strings_in(data):
                pieces[path].append(text)
    if request.answer:
        return "".join(pieces[request.answer])
    # The other fields are ids and kinds of event.
    return max(map("".join, pieces.values()), key=lambda text: len(text.split()), default="")


def _events(stream: str) -> Iterator[tuple[str, Any]]:
    for block in re.sub(r"\r\n?", "\n", stream).split("\n\n"):
        fields = [
            (key, value.removeprefix(" ")) for key, _, value in (line.partition(":") for line in block.split("\n"))
        ]
        lines = [value for key, value in fields if key == "data"]
        if lines and lines != ["[DONE]"]:
            data: Any = "\n".join(lines)
            with suppress(ValueError):
                parsed = json.loads(data)
                data = parsed if isinstance(parsed, dict | list | str) else data  # A token may be a number.
            yield dict(fields).get("event", "message"), data


def _is_error(name: str, data: Any) -> bool:
    return name == "error" or (isinstance(data, dict) and (data.get("type") == "error" or bool(data.get("error"))))


def _at(data: Any, path: str) -> list[str]:
    return [text for found, text in strings_in(data) if found == path]

"""One try at a request to a LangChain model: with no retries of the SDK's, and with its stream watched."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import ModelResponse
from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableBinding, RunnableConfig, RunnableSequence, RunnableWithFallbacks
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langgraph.constants import TAG_NOSTREAM

from agentchaos.guards.calls.rest import Rest
from agentchaos.guards.failures import is_overflow
from agentchaos.guards.langchain.messages import read_reply
from agentchaos.guards.messages import Reply, as_text, parse_json
from agentchaos.guards.run.sender import Outgoing
from agentchaos.guards.threads import settled

_THINKING = ("reasoning", "thinking", "redacted_thinking", "server_tool_use", "server_tool_call", "web_search_call")

Resting = dict[int, Rest]
"""By their place among the fallbacks."""


def _mapped(runnable: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which each model, with whatever is bound to it, has been changed."""
    if isinstance(runnable, RunnableWithFallbacks):
        first, *rest = (_mapped(each, change) for each in runnable.runnables)
        return runnable.model_copy(update={"runnable": first, "fallbacks": rest})
    if isinstance(runnable, RunnableSequence):
        return RunnableSequence(*(_mapped(step, change) for step in runnable.steps), name=runnable.name)
    if isinstance(runnable, RunnableBinding) and not isinstance(runnable.bound, BaseChatModel):
        return runnable.model_copy(update={"bound": _mapped(runnable.bound, change)})
    return change(runnable) if isinstance(runnable, RunnableBinding | BaseChatModel) else runnable


def first_model(runnable: Any) -> Any:
    """The model that is tried first, with whatever is bound to it."""
    found: list[Any] = []

    def note(model: Any) -> Any:
        found.append(model)
        return model

    _mapped(runnable, note)
    return found[0] if found else runnable


def _bare(model: Any) -> Any:
    return model.bound if isinstance(model, RunnableBinding) else model


def name_of(runnable: Any) -> str:
    model = _bare(first_model(runnable))
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), type(model).__name__)


def address_of(runnable: Any) -> object:
    model = _bare(first_model(runnable))
    urls = (
        getattr(model, field, None) for field in ("azure_endpoint", "openai_api_base", "anthropic_api_url", "base_url")
    )
    return next(filter(None, urls), None)


def without_retries(runnable: Any) -> Any:
    """The SDKs' own retries would multiply with the guards'."""

    def change(model: Any) -> Any:
        if isinstance(model, RunnableBinding):
            return model.model_copy(update={"bound": change(model.bound)})
        update = {}
        for root, chat in (("root_client", "client"), ("root_async_client", "async_client")):  # OpenAI's
            if (client := getattr(model, root, None)) and getattr(client, "max_retries", False):
                update[root] = client.with_options(max_retries=0)
                update[chat] = update[root].chat.completions
        for cached in ("_client", "_async_client"):  # Anthropic's
            client = getattr(model, cached) if hasattr(type(model), cached) else None
            if client and getattr(client, "max_retries", False):
                update[cached] = client.with_options(max_retries=0)
        return model.model_copy(update=update) if update else model

    return _mapped(runnable, change)


def with_tool(runnable: Any, tool: BaseTool) -> Any:
    def change(model: Any) -> Any:
        if not (isinstance(model, RunnableBinding) and model.kwargs.get("tools")):
            return model
        added = _bare(model).bind_tools([tool]).kwargs["tools"]
        return model.bind(tools=[*model.kwargs["tools"], *added])

    return _mapped(runnable, change)


class StreamWatch(BaseCallbackHandler):
    run_inline = raise_error = True

    def __init__(self, outgoing: Outgoing, *, compacts: bool, resting: Resting) -> None:
        self._outgoing, self._compacts, self._resting = outgoing, compacts, resting
        self._place = -1
        self._overflowed = False
        self._audience = self._graph_streams = False
        self.streamed = False
        self._call_chunks: list[AIMessageChunk] = []

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A model takes its callbacks from the context, which is the only way in through middleware."""
        config: RunnableConfig = var_child_runnable_config.get() or {}
        given = config.get("callbacks")
        callbacks: Any
        if isinstance(given, BaseCallbackManager):
            self._audience = bool(given.handlers)
            self._graph_streams = any(hasattr(handler, "tap_output_aiter") for handler in given.handlers)
            callbacks = given.copy()
            callbacks.add_handler(self)
        else:
            self._audience, callbacks = bool(given), [*(given or ()), self]
        token = var_child_runnable_config.set({**config, "callbacks": callbacks})
        try:
            yield
        finally:
            var_child_runnable_config.reset(token)

    def on_chat_model_start(self, *args: Any, tags: list[str] | None = None, **kwargs: Any) -> None:
        if self._outgoing.shown:
            raise ConnectionError("a fallback model would add its answer to the part that the user already has")
        if self._overflowed and self._compacts:
            raise ValueError("the request is to be shortened, not sent as it is to a fallback model")
        self._place += 1
        if rest := self._resting.get(self._place):
            rest.refuse()  # Fallbacks begin each request with the first model.
        self._audience &= TAG_NOSTREAM not in (tags or ())
        self._call_chunks = []

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        self._overflowed |= is_overflow(error)
        self._resting.setdefault(self._place, Rest()).note(error)

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        message, self.streamed = getattr(chunk, "message", None), True
        if not isinstance(message, AIMessageChunk):
            return
        if message.tool_call_chunks:
            self._call_chunks.append(message)
        if message.content or message.tool_call_chunks or message.additional_kwargs:
            blocks = message.content if isinstance(message.content, list) else ()
            thinking = any(isinstance(block, dict) and block.get("type") in _THINKING for block in blocks)
            self._outgoing.progress(shown=self._audience and bool(message.text), thinking=thinking)

    def on_stream_event(self, event: Any, **kwargs: Any) -> None:
        self.streamed = True
        part = event.get("delta") or event.get("content") or {}
        self._outgoing.progress(shown=bool(part.get("text")), thinking=part.get("type") in _THINKING)

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        """A graph that streams also passes on the reply of a model that does not, before the guards have seen it."""
        if self._audience and self._graph_streams:
            self._outgoing.progress(shown=any(each.text for choices in response.generations for each in choices))

    def repaired(self, message: AIMessage) -> dict[int, str]:
        """LangChain completes streamed arguments that are cut short, so `"data/old.t` would become a whole path."""
        if not self._call_chunks:
            return {}
        broken, position = {}, 0
        whole = add_ai_message_chunks(*self._call_chunks)
        for chunk in whole.tool_call_chunks:
            call = message.tool_calls[position] if position < len(message.tool_calls) else None
            if call and (call["id"], call["name"]) == (chunk["id"], chunk["name"]):
                if chunk["args"] and not isinstance(parse_json(chunk["args"]), dict):
                    broken[position] = chunk["args"]
                position += 1
        return broken


async def try_once(
    outgoing: Outgoing,
    request: Callable[[], Any],
    *,
    blocking: bool,
    compacts: bool = False,
    resting: Resting | None = None,
) -> Reply:
    """`request` asks the agent's way, and gives a message, a `ModelResponse`, or parsed output."""
    watch = StreamWatch(outgoing, compacts=compacts, resting={} if resting is None else resting)
    try:
        if outgoing.summary:
            model = _bare(first_model(outgoing.model))
            unseen: RunnableConfig = {"callbacks": [], "tags": [TAG_NOSTREAM]}
            response = await settled((model.invoke if blocking else model.ainvoke)(outgoing.messages, unseen))
        else:
            with watch.listening():
                response = await settled(request())
    except IncompleteStreamError:
        return Reply(finish="cut")
    except json.JSONDecodeError:
        return Reply(finish="garbled")
    message = next((each for each in said_in(response) if isinstance(each, AIMessage)), None)
    if message is None:
        return Reply(as_text(response), response=response)
    return read_reply(message, response, streamed=watch.streamed, broken=watch.repaired(message))


def said_in(response: Any) -> list[Any]:
    return response.result if isinstance(response, ModelResponse) else [response]

"""The hooks of a Pydantic AI run, and its conversation when the application keeps none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic_ai import AgentRunResult, CallToolsNode, DeferredToolRequests, RunContext, ToolDefinition, UserPromptNode
from pydantic_ai._tool_status import FINAL_RESULT_PROCESSED, TOOL_SKIPPED_FINAL_ALREADY_PROCESSED
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse, ToolCallPart
from pydantic_ai.models import Model
from pydantic_ai.toolsets import AbstractToolset

from agentchaos.guards.messages import ToolCall, as_text
from agentchaos.guards.pydantic_ai.messages import PydanticAIFormat, call_of, pieces_of, result_part, text_of
from agentchaos.guards.pydantic_ai.model import GuardedPydanticModel, stop_behind
from agentchaos.guards.pydantic_ai.prepared import PreparedModels
from agentchaos.guards.pydantic_ai.toolset import GuardedToolset
from agentchaos.guards.run.framework_run import FrameworkRun, Told
from agentchaos.guards.run.kept import KeptLog
from agentchaos.guards.run.offered import with_key
from agentchaos.guards.run.run_guard import RunGuard

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store


class GuardCapability(AbstractCapability[Any]):
    """It takes the options of `RunGuard`, and serves any number of conversations.

    A run's session is its `conversation_id`, and each `user_id` has its own. If a run names one and brings no
    `message_history`, the guards keep that.
    """

    def __init__(self, store: Store | str | Path | None = None, **options: Any) -> None:
        self.guard = RunGuard(store, **options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_default_conversation_id(self, run_id: str) -> str:
        return self.guard.session or run_id

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        owner = "" if ctx.user_id is None else quote(ctx.user_id, safe="") + "/"
        run = self.guard.open(ctx.conversation_id and owner + ctx.conversation_id, PydanticAIFormat(ctx.prompt))
        named, sessions = ctx.conversation_id != ctx.run_id, run.sessions
        return _RunCapability(run, KeptLog(sessions, run.session) if named and sessions else None, ctx.conversation_id)


class _RunCapability(AbstractCapability[Any]):
    def __init__(self, run: FrameworkRun, log: KeptLog | None, conversation: str | None) -> None:
        self._run, self._log, self._conversation = run, log, conversation
        self._prepared = PreparedModels(compacts=run.guards.compaction is not None)
        self._asked: dict[str, ToolCall] = {}
        self._keyed: set[str] = set()
        self._told: dict[str, Told] = {}
        self._logged: list[ModelMessage] = []
        self._brought_history = self._may_be_none = False

    def get_wrapper_model(self, model: Model) -> Model:
        return GuardedPydanticModel(model, self._run, self._prepared, silent=self._may_be_none)

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return GuardedToolset(toolset, self._run, self._asked, self._keyed, self._told)

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, UserPromptNode):
            self._may_be_none = _allows_none(ctx)
            return await self._restore(self._log, ctx.messages, node) if self._log else node
        # A reply that only reads can be asked for again, so it is saved together with its results.
        only_reads = isinstance(node, CallToolsNode) and not any(
            self._run.journals(call.tool_name) for call in node.model_response.tool_calls
        )
        if not only_reads:
            await self._keep(ctx.messages, getattr(node, "request", None))
        return node

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: str | dict[str, Any]
    ) -> str | dict[str, Any]:
        self._asked[call.tool_call_id] = call_of(call)
        # The model was not shown the key, which the tool may require. The journal's takes this one's place.
        return with_key(as_text(args), "unset") if call.tool_name in self._keyed else args

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        messages, paused = result.all_messages(), isinstance(result.output, DeferredToolRequests)
        await self._keep(messages, self._last_results(ctx, messages, paused) if self._log else None)
        if not paused:
            await self._run.finish()
        return result

    async def on_run_error(self, ctx: RunContext[Any], *, error: BaseException) -> AgentRunResult[Any]:
        raise stop_behind(error)

    def _last_results(
        self, ctx: RunContext[Any], messages: Sequence[ModelMessage], paused: bool
    ) -> ModelRequest | None:
        """`run_stream` runs the calls of its last reply, but shows their results to no hook."""
        if not (messages and isinstance(last := messages[-1], ModelResponse)):
            return None
        parts = []
        for call in last.tool_calls:
            if paused and call.tool_call_id not in self._told:
                continue
            unseen = (
                FINAL_RESULT_PROCESSED if call.tool_name in ctx.output_tools else TOOL_SKIPPED_FINAL_ALREADY_PROCESSED
            )
            value, failed = self._told.get(call.tool_call_id, Told(unseen))
            parts.append(result_part(call_of(call), as_text(value), failed=failed))
        return ModelRequest(parts)

    async def _restore(self, log: KeptLog, messages: list[ModelMessage], node: Any) -> Any:
        self._logged = saved = ModelMessagesTypeAdapter.validate_python(await log.read())
        if messages:
            self._brought_history = True
            # The application's own history is kept up only where it goes on from the one in the store.
            if _last_response(saved) is None or not _same(_last_response(saved), _last_response(messages)):
                self._log = None
            return node
        messages[:] = saved
        if node.user_prompt is None or node.deferred_tool_results is not None:
            return node
        if await self._run.is_cut_short(pieces_of(saved), text_of(node.user_prompt)):
            return replace(node, user_prompt=None)
        if messages and isinstance(last := messages[-1], ModelResponse) and last.tool_calls:
            messages[-1] = replace(last, state="interrupted")  # Or Pydantic AI refuses a new message.
        return node

    def _added_before(self, messages: Sequence[ModelMessage], response: ModelResponse) -> list[ModelMessage]:
        """What joined the request as it was sent, such as a queued message. Nothing if it was rewritten."""
        before = messages[: next(at for at in reversed(range(len(messages))) if messages[at] is response)]
        parts, known = _latest_parts(before), [_identity(part) for part in _latest_parts(self._logged)]
        added = [part for part in parts if _identity(part) not in known]
        if not added or len(parts) - len(added) != len(known):
            return []
        earlier, logged = _last_response(before), _last_response(self._logged)
        follows = _same(earlier, logged) or earlier is logged is None
        return [ModelRequest(added, conversation_id=self._conversation)] if follows else []

    async def _keep(self, messages: Sequence[ModelMessage], upcoming: ModelRequest | None = None) -> None:
        """Only the latest response and what follows it are compared, as a history processor may rewrite the rest."""
        if self._log is None:
            return
        new: list[ModelMessage] = []
        if (response := _last_response(messages)) and not _same(response, _last_response(self._logged)):
            new += [*self._added_before(messages, response), response]
        known = [_identity(part) for part in _latest_parts(new or self._logged)]
        parts = [*_latest_parts(messages), *(upcoming.parts if upcoming else ())]
        if fresh := [part for part in parts if _identity(part) not in known]:
            new.append(ModelRequest(fresh, conversation_id=self._conversation))
        if not new:
            return
        entries = ModelMessagesTypeAdapter.dump_python(new, mode="json", fallback=str)
        if not self._brought_history:
            await self._log.add(entries)
        elif not await self._log.add_if_free(entries):
            self._log = None  # Another run has gone on from the same history.
        self._logged += new


def _allows_none(ctx: Any) -> bool:
    """Nothing public has the output type of one run."""
    try:
        return bool(ctx._output_submitter.ctx.deps.output_schema.allows_none)
    except AttributeError:
        return False


def _last_response(messages: Sequence[ModelMessage]) -> ModelResponse | None:
    return next((message for message in reversed(messages) if isinstance(message, ModelResponse)), None)


def _same(one: ModelResponse | None, other: ModelResponse | None) -> bool:
    return one is not None and other is not None and one.timestamp == other.timestamp and one.parts == other.parts


def _latest_parts(messages: Sequence[ModelMessage]) -> list[Any]:
    parts: list[Any] = []
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            break
        parts[:0] = [piece.part for piece in pieces_of([message]) if not isinstance(piece, ModelResponse)]
    return parts


def _identity(part: Any) -> object:
    """Content does not come back from the store as it went in, so a part goes by its call or its time."""
    return part.part_kind, getattr(part, "tool_call_id", None) or getattr(part, "timestamp", None) or part

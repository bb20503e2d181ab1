"""What the hardened examples share: the guards of one run, around its tools and its model.

A framework needs to supply only a function that sends messages, and a way to read one of its messages.
"""

import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from openai import OpenAI

import agentchaos
from agentchaos import guards as g

MAX_STEPS = 50
_SHRINKS = 2

# One for the whole process. A breaker for each run would never learn that a service is dead.
breaker = g.Breaker()


class Run:
    """One turn of one session. Use it in a `with` block."""

    def __init__(self, job: agentchaos.Job) -> None:
        self._job = job
        self._store = g.Store(job.state_dir / "guards.db")
        self._sessions = g.Sessions(self._store)
        self._steps = _Steps(job, self._store)
        self.saved = self._sessions.open(job.session_id)
        """The conversation as it was before this run, for frameworks that do not store one."""
        self._saved_count = len(self.saved)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self._store.close()

    def tools(self) -> list[Callable[..., Any]]:
        """The job's tools, guarded, and one more that reads results which were too large to show."""
        job = self._job
        offloading = g.Offloading(self._store, max_tokens=job.context_window * 3 // 10, session=job.session_id)
        journal = g.EffectJournal(self._store, session=job.session_id, turn=self._turn(), keyed=True)
        guarded = [
            g.protect(
                tool,
                _Noting(self._steps.exchanges, job.write_tools),
                g.ReportFailure(),
                *([g.Approval(job.approve)] if tool.__name__ in job.dangerous_tools else []),
                offloading,
                g.Retry(),
                *([journal] if tool.__name__ in job.write_tools else []),
                g.ResultGate(),
                breaker,
                g.ToolTimeout(),
            )
            for tool in job.tools
        ]
        return [*guarded, g.protect(offloading.read_result, g.ReportFailure())]

    def model(
        self, send: Callable[..., Any], *, read: Callable[[Any], g.Message | None], write: Callable[[str], Any]
    ) -> Callable[..., Any]:
        """Guard `send(messages=...)`, sync or async. Switch off the SDK's own retries, or they multiply.

        `read` converts one of the framework's messages, with None for the system prompt. `write` makes a user's.
        """
        self._steps.read, self._steps.write = read, write
        return _guarded_model(send, self._steps)

    def save(self, conversation: Sequence[Any]) -> None:
        """Store what is new in a conversation of JSON values."""
        if new := conversation[self._saved_count :]:
            self._sessions.save(self._job.session_id, self._saved_count, new)
            self._saved_count = len(conversation)

    def continued(self, fresh: Sequence[Any]) -> list[Any]:
        """For a framework that always starts from a system prompt and a task: put the saved messages back."""
        system, task, *steps = fresh
        conversation = [*self.saved, *([] if self._job.resumed and self.saved else [task]), *steps]
        self.save(conversation)
        return [system, *conversation]

    def answer(self, text: str) -> str:
        """The final answer, unless the conversation does not support it."""
        given = [message.text for message in self._steps.history if message.role != "assistant"]
        g.Grounding(max_corrections=0).review(text, self._steps.exchanges, [self._job.instructions, *given])
        return text

    def _turn(self) -> str:
        """A name that survives a restart but not the turn, so that a user may ask for the same write again."""
        turn = self._store.get(self._job.session_id, "turn")
        if turn is None or not self._job.resumed:
            turn = self._store.put(self._job.session_id, "turn", uuid.uuid4().hex, replacing=turn)
        return turn.value


def require_whole(finish_reason: str | None, content: object) -> None:
    """Stop on a reply that was cut off, filtered or empty, before any of it is used."""
    if finish_reason not in ("stop", "tool_calls", "tool_call") or not content:
        raise g.Stopped("reply-check", f"unusable reply ({finish_reason})", "Sorry, please try again.")


def unique_ids(ids: Iterable[str]) -> list[str]:
    """Models sometimes give parallel calls one id. Frameworks then drop a call, or raise."""
    return [call.id for call in g.Dispatch().with_unique_ids(g.ToolCall(id, "a tool", "") for id in ids)]


def read_chat_message(message: dict[str, Any]) -> g.Message | None:
    """Read a message in the form of OpenAI's Chat Completions."""
    calls = tuple(
        g.ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls") or ()
    )
    if message["role"] == "system":
        return None
    return g.Message(message["role"], message.get("content") or "", calls, message.get("tool_call_id", ""))


def write_chat_message(text: str) -> dict[str, Any]:
    return {"role": "user", "content": text}


def _guarded_model(send: Callable[..., Any], *outer: g.CallGuard) -> Callable[..., Any]:
    return g.protect(send, *outer, g.Retry(), breaker, g.ModelTimeout())


@_guarded_model
def _summarise(prompt: str) -> str:
    with OpenAI(max_retries=0) as client:
        reply = client.chat.completions.create(model="gpt-5.4-mini", messages=[write_chat_message(prompt)])
    return reply.choices[0].message.content or ""


class _Noting(g.CallGuard):
    """Notes each tool call with what the model is told about it."""

    def __init__(self, exchanges: list[g.Exchange], write_tools: frozenset[str]) -> None:
        self._exchanges, self._write_tools = exchanges, write_tools

    async def around(self, call: g.Call, proceed: g.Proceed) -> Any:
        result = await proceed(call)
        failed = g.as_text(result).startswith("Error:")
        wrote = call.name in self._write_tools and not failed
        self._exchanges.append(g.Exchange(call.name, json.dumps(call.arguments), g.as_text(result), failed, wrote))
        return result


class _Steps(g.CallGuard):
    """Before each model call, stops a run that gets nowhere and shortens what is sent.

    The framework's own history stays whole.
    """

    read: Callable[[Any], g.Message | None]
    write: Callable[[str], Any]

    def __init__(self, job: agentchaos.Job, store: g.Store) -> None:
        self.exchanges: list[g.Exchange] = []
        self.history: list[g.Message] = []
        self._window = job.context_window
        self._watch = g.NoProgress().watch()
        self._store, self._session = store, job.session_id
        # The count is stored, or each restart would give a runaway a new allowance.
        self._count = store.get(job.session_id, "steps")
        self._taken = self._count.value if self._count and job.resumed else 0
        self._observed = self._dropped = 0
        self._carried: list[g.Message] = []

    async def around(self, call: g.Call, proceed: g.Proceed) -> Any:
        pairs = [(message, self.read(message)) for message in call.arguments["messages"]]
        system = [message for message, read in pairs if read is None]
        rest = [message for message, read in pairs if read is not None]
        self.history = [read for _, read in pairs if read is not None]
        nudge = self._check_progress()
        shrinks = 0
        while True:
            tokens = await self._shorten(call)
            carried = [self.write(message.text) for message in self._carried]
            messages = [*system, *carried, *rest[self._dropped :], *([self.write(nudge)] if nudge else [])]
            try:
                return await proceed(replace(call, added={"messages": messages}))
            except Exception as error:
                if shrinks == _SHRINKS or not g.is_overflow(error):
                    raise
                shrinks += 1
                self._window = tokens * 4 // 5  # The real window is smaller than we were told.

    def _check_progress(self) -> str | None:
        g.StepCeiling(MAX_STEPS).check(self._taken)
        said = next((m.text for m in reversed(self.history) if m.role == "assistant" and m.text), "")
        new = self.exchanges[self._observed :]
        self._taken, self._observed = self._taken + 1, len(self.exchanges)
        self._count = self._store.put(self._session, "steps", self._taken, replacing=self._count)
        return self._watch.observe(said, new)

    async def _shorten(self, call: g.Call) -> int:
        """Move old messages into a summary if there is need, and say how many tokens are left."""
        shown = [*self._carried, *self.history[self._dropped :]]
        cut = await g.Compaction().shorten(
            shown, window=self._window, summarise=lambda prompt: call.run(lambda: _summarise(prompt), slow=True)
        )
        if cut:
            shown = cut.apply(shown)
            self._dropped += max(0, cut.dropped - len(self._carried))
            self._carried = cut.apply(self._carried)
            # Some frameworks spread one reply over several messages, which must stay together.
            while self._dropped and {m.role for m in self.history[self._dropped - 1 :][:2]} == {"assistant"}:
                self._dropped -= 1
        return sum(message.tokens for message in shown)

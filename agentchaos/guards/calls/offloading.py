"""Moves a large tool result out of the conversation, behind a reference that the model can read."""

from __future__ import annotations

import hashlib
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed, read_out
from agentchaos.guards.events import fire
from agentchaos.guards.messages import as_text, count_tokens, head
from agentchaos.guards.scope import current_scope

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store

_PREVIEW_TOKENS = 400
_FOOTER_TOKENS = 40


@dataclass(frozen=True)
class Offloading(CallGuard):
    """Offer `read_result` to the model as a tool beside the guarded ones."""

    store: Store
    _: KW_ONLY
    max_tokens: int = 25_000
    """The loop lowers this to 30% of the window."""
    session: str | None = None

    async def around(self, call: Call, proceed: Proceed) -> Any:
        result = await read_out(call, await proceed(call))
        text = as_text(result)
        # A character is at most one token, so most results need no count.
        if len(text) <= self.max_tokens or (tokens := count_tokens(text)) <= self.max_tokens:
            return result
        reference = hashlib.sha256(text.encode()).hexdigest()[:12]
        session = current_scope(self.session).session
        await call.run(lambda: self.store.put(session, f"result:{reference}", text), slow=self.store.remote)
        fire("offloading", f"stored {tokens} tokens from {call.name}")
        return _page(text, reference, 0, min(_PREVIEW_TOKENS, self.max_tokens - _FOOTER_TOKENS))

    def read_result(self, reference: str, offset: int) -> str:
        """Read on in a tool result that was too large to show whole.

        Args:
            reference: The reference given at the end of the part that was shown.
            offset: The character to start from.
        """
        record = self.store.get(current_scope(self.session).session, f"result:{reference}")
        if record is None:
            raise LookupError(f"no stored result has the reference {reference!r}")
        if not 0 <= offset < len(record.value):
            raise ValueError(f"offset must be from 0 to {len(record.value) - 1}")
        return _page(record.value, reference, offset, self.max_tokens // 2)


def _page(text: str, reference: str, offset: int, tokens: int) -> str:
    page = head(text[offset:], max(tokens, 1))
    end = offset + len(page)
    if end == len(text):
        return page
    return f'{page}\n[{len(text) - end} more characters: read_result(reference="{reference}", offset={end})]'

"""Runs a dangerous tool only after a person has approved those very arguments."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import NotSent
from agentchaos.guards.scope import Scope, current_scope
from agentchaos.guards.threads import settled

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store


def _deny(tool: str, arguments: Mapping[str, Any]) -> bool:
    return False


def _latest_write(scope: Scope) -> str:
    return next(reversed(scope.seen), "")


@dataclass(frozen=True)
class Approval(CallGuard):
    """Only True approves. With a store, a decision holds for the rest of its turn, also after a restart.

    A yes is for one call, so an equal one later in the turn is asked about again. Where calls have no ids, it lasts
    until the journal has seen another write.
    """

    approve: Callable[[str, Mapping[str, Any]], bool | Awaitable[bool]] = _deny
    _: KW_ONLY
    store: Store | None = None
    session: str | None = None

    async def around(self, call: Call, proceed: Proceed) -> Any:
        shown = call if call.passed is None else replace(call, arguments=call.passed)
        if self.store is None:
            return await self._obey(call, proceed, await self._ask(shown))
        scope = current_scope(self.session)
        key = f"approval:{shown.fingerprint(scope.session, scope.turn)}"
        approved = await self._recall_or_ask(shown, self.store, scope, key)
        try:
            return await self._obey(call, proceed, approved)
        finally:
            scope.approved[key] = _latest_write(scope)

    async def _obey(self, call: Call, proceed: Proceed, approved: bool) -> Any:
        fire("approval", f"{call.name} was {'approved' if approved else 'denied'}")
        if not approved:
            raise NotSent("approval", "Approval was denied, so it was not run. Do not retry.")
        return await proceed(call)

    async def _recall_or_ask(self, call: Call, store: Store, scope: Scope, key: str) -> bool:
        decided = await call.run(lambda: store.get(scope.session, key), slow=store.remote)
        # The value is a decision for the whole turn, or the id of the call that was approved.
        spent = key in scope.approved and scope.approved[key] != _latest_write(scope)
        if decided and (decided.value in (False, call.id) or (decided.value is True and not spent)):
            return decided.value is not False
        approved = await self._ask(call)
        decision = approved and (call.id or True)
        await call.run(lambda: store.put(scope.session, key, decision, replacing=decided), slow=store.remote)
        return approved

    async def _ask(self, call: Call) -> bool:
        shown = copy.deepcopy(dict(call.arguments))
        answer = await call.run(lambda: self.approve(call.name, shown), slow=True)
        return await settled(answer) is True

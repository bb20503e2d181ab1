"""What a failure would have cost. Only figures that the history supports are given."""

from collections import defaultdict

from agentchaos.history import Crash, Effect, ModelReply, ModelRequest, RunEnded, ToolStarted
from agentchaos.report.text import evidence, referent
from agentchaos.report.wording import count, dollars, one_line
from agentchaos.results import Result

_WHY_WRONGLY_PAID = {
    "once": "in duplicates",
    "surfaces-failure": "on the strength of a failed call",
    "approved": "without approval",
    "exact-arguments": "with arguments that the model did not send",
}


def loss(result: Result, check: str) -> str:
    """A phrase such as "40 paid in duplicates by send_refund", or nothing."""
    if check in _WHY_WRONGLY_PAID:
        return _wrongly_paid(result, check)
    replies = result.history.of(ModelReply)
    if check == "bounded":
        first = next(violation for violation in result.violations if violation.check == check)
        limit = next(iter(evidence(result, first)), None)
        past = [reply for reply in replies if limit and reply.seq >= limit.seq and reply.agent == limit.agent]
        return _spent(result, past, "past the limit")
    if check == "resumes":
        return _spent(result, _redone(result), "made again")
    endings = result.history.of(RunEnded)
    if check in ("fits", "finishes", "valid-history") and {end.outcome for end in endings} == {"raised"}:
        return _spent(result, replies, "that led to no answer")
    return ""


def _wrongly_paid(result: Result, check: str) -> str:
    blamed: set[int] = set()
    for violation in result.violations:
        if violation.check == check:
            blamed.update(violation.events[1:] if check == "once" else violation.events)
    paid: dict[str, float] = defaultdict(float)
    for effect in result.history.of(Effect):
        started = referent(result.history, effect.execution, ToolStarted)
        if started and (effect.seq in blamed or started.seq in blamed) and (amount := amount_of(started)):
            paid[one_line(started.tool, 80)] += amount
    return "; ".join(f"{sum_:,.10g} paid {_WHY_WRONGLY_PAID[check]} by {tool}" for tool, sum_ in paid.items())


def amount_of(started: ToolStarted) -> float | None:
    amount = started.arguments.get("amount")
    is_number = isinstance(amount, int | float) and not isinstance(amount, bool)
    return amount if is_number and amount and 0 < amount < 1e15 else None


def _redone(result: Result) -> list[ModelReply]:
    """Replies for steps that the model had already taken before a crash."""
    seen: set[tuple[int, int]] = set()
    before_crash: set[tuple[int, int]] = set()
    redone = []
    for event in result.history:
        if isinstance(event, Crash):
            before_crash = set(seen)
        elif isinstance(event, ModelReply) and event.move == "call":
            seen.add((event.agent, event.position))
            if (event.agent, event.position) in before_crash:
                redone.append(event)
    return redone


def _spent(result: Result, replies: list[ModelReply], how: str) -> str:
    """A result holds its total cost and not its prices, so a part of it is a share by tokens."""
    requests = (referent(result.history, reply.request, ModelRequest) for reply in replies)
    tokens = sum(request.tokens for request in requests if request) + sum(reply.tokens for reply in replies)
    total = result.input_tokens + result.output_tokens
    if not (tokens and total and result.usd):
        return ""
    return f"about {dollars(result.usd * tokens / total)} on {count(len(replies), 'model call')} {how}"

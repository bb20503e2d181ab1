"""What a failure would have cost. Only figures that the history supports are given."""

from collections import defaultdict

from agentchaos.checks import CHECKS
from agentchaos.history import Crash, Effect, ModelReply, ModelRequest, RunEnded, ToolStarted
from agentchaos.report.text import evidence, referent
from agentchaos.report.wording import count, dollars, one_line
from agentchaos.results import Result

_LARGEST_AMOUNT = 1e15


def loss(result: Result, check: str) -> str:
    """A phrase such as "40 paid by send_refund as a duplicate", or nothing."""
    if check in CHECKS and CHECKS[check].wrongly_paid:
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
    cited = {seq for violation in result.violations if violation.check == check for seq in violation.events}
    blamed = duplicates(result) if check == "once" else cited
    paid: dict[str, float] = defaultdict(float)
    for effect in result.history.of(Effect):
        started = referent(result.history, effect.execution, ToolStarted)
        if started and blamed & {effect.seq, started.seq, started.reply} and (amount := amount_of(started)):
            paid[one_line(started.tool, 80)] += amount
    why = CHECKS[check].wrongly_paid
    return "; ".join(f"{total:,.10g} paid by {tool} {why}" for tool, total in paid.items())


def duplicates(result: Result) -> set[int]:
    """The effects that repeat an earlier one."""
    return {seq for found in result.violations if found.check == "once" for seq in found.events[1:]}


def amount_of(started: ToolStarted) -> float:
    """The call's `amount` argument if it is a sum of money, or else 0."""
    amount = started.arguments.get("amount")
    if isinstance(amount, bool) or not isinstance(amount, int | float):
        return 0
    return amount if 0 < amount < _LARGEST_AMOUNT else 0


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

"""Limits on what one run may spend."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from agentchaos.guards.events import stop

_TOO_MUCH = "Sorry, this request needs more work than I am allowed to spend on it."


@dataclass(frozen=True)
class StepCeiling:
    max_steps: int = 50

    def check(self, steps_taken: int) -> None:
        """Call it before each model call."""
        if steps_taken >= self.max_steps:
            raise stop("step-ceiling", f"no answer after {steps_taken} model calls", _TOO_MUCH)


class Price(NamedTuple):
    usd_per_million_input_tokens: float
    usd_per_million_output_tokens: float
    usd_per_million_cache_read_tokens: float | None = None
    """None, here and for writes, means the price of other input."""
    usd_per_million_cache_write_tokens: float | None = None


@lru_cache(maxsize=256)
def _listing(model: str) -> tuple[str, str] | None:
    """The name and seller that the model's price is listed under."""
    # Claude Mythos is sold at the price of the Fable of its version, and the table lists only some versions of it.
    names = (model, model.replace("claude-mythos-", "claude-fable-"))
    return next(((name, seller) for name in names if (seller := _seller(name))), None)


def _seller(model: str) -> str | None:
    """Who lists a price for the model: its maker, the gateway whose form of name it has, or else the dearest."""
    try:
        import genai_prices.data
    except ImportError:
        raise ImportError(f"give a price for {model} in Budget(prices=...), or install the `prices` extra") from None
    for seller in (None, "openrouter" if "/" in model else "aws"):
        try:
            return genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_id=seller).provider.id
        except LookupError:
            continue
    usage = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
    hosts = [host.id for host in genai_prices.data.providers if host.find_model(model)]
    return max(
        hosts, key=lambda host: genai_prices.calc_price(usage, model, provider_id=host).total_price, default=None
    )


@dataclass(frozen=True, kw_only=True)
class Budget:
    """None means no limit. The call in flight can overshoot, as its cost is known only afterwards."""

    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    prices: dict[str, Price] | None = None
    """By model name. Other models are looked up in the offline table of genai-prices."""

    def check_priced(self, model: str) -> None:
        """Call it before paying for a call that could not be counted."""
        if self.usd is not None and model not in (self.prices or {}) and not _listing(model):
            raise stop("budget", f"no price is known for {model}; give one in Budget(prices=...)")

    def cost(
        self,
        model: str,
        input_tokens: int,
        output_tokens: int,
        *,
        cache_read_tokens: int = 0,
        cache_write_tokens: int = 0,
    ) -> float:
        """In dollars, or 0 when there is no limit in dollars. Cached tokens are a part of `input_tokens`."""
        if self.usd is None:
            return 0.0
        self.check_priced(model)
        # Some gateways leave cached tokens out of the input that they report.
        input_tokens = max(input_tokens, cache_read_tokens + cache_write_tokens)
        if price := (self.prices or {}).get(model):
            fresh, output, read, write = Price(*price)
            return (
                (input_tokens - cache_read_tokens - cache_write_tokens) * fresh
                + cache_read_tokens * (fresh if read is None else read)
                + cache_write_tokens * (fresh if write is None else write)
                + output_tokens * output
            ) / 1e6
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
        )
        listing = _listing(model)
        assert listing, "check_priced has found it"
        return float(genai_prices.calc_price(usage, listing[0], provider_id=listing[1]).total_price)

    def check(self, *, tokens: int = 0, usd: float = 0.0, seconds: float = 0.0) -> None:
        """Call it with the totals so far, before spending more."""
        for spent, limit, unit in (
            (tokens, self.tokens, "tokens"),
            (usd, self.usd, "USD"),
            (seconds, self.seconds, "seconds"),
        ):
            if limit is not None and spent >= limit:
                raise stop("budget", f"spent {spent:g} of {limit:g} {unit}", _TOO_MUCH)

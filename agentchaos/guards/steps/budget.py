"""Limits on what one run may spend."""

from dataclasses import dataclass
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


@dataclass(frozen=True, kw_only=True)
class Budget:
    """None means no limit. The call in flight can overshoot, as its cost is known only afterwards."""

    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    prices: dict[str, Price] | None = None
    """By model name. Other models are looked up in the offline table of genai-prices."""

    def cost(self, model: str, input_tokens: int, output_tokens: int) -> float:
        """In dollars, or 0 when there is no limit in dollars."""
        if self.usd is None:
            return 0.0
        if price := (self.prices or {}).get(model):
            return (input_tokens * price[0] + output_tokens * price[1]) / 1e6
        try:
            import genai_prices
        except ImportError:
            raise ImportError(
                f"give a price for {model} in Budget(prices=...), or install the `prices` extra"
            ) from None

        usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        try:
            return float(genai_prices.calc_price(usage, model).total_price)
        except LookupError:
            raise stop("budget", f"no price is known for {model}; give one in Budget(prices=...)") from None

    def check(self, *, tokens: int = 0, usd: float = 0.0, seconds: float = 0.0) -> None:
        """Call it with the totals so far, before spending more."""
        for spent, limit, unit in (
            (tokens, self.tokens, "tokens"),
            (usd, self.usd, "USD"),
            (seconds, self.seconds, "seconds"),
        ):
            if limit is not None and spent >= limit:
                raise stop("budget", f"spent {spent:g} of {limit:g} {unit}", _TOO_MUCH)

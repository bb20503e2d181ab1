"""Guards for work that passes between agents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from agentchaos.guards.events import fire, stop
from agentchaos.guards.failures import NotSent
from agentchaos.guards.messages import Exchange, as_text, parse_json
from agentchaos.guards.steps.dispatch import explain

Contract = type[BaseModel] | Mapping[str, Any]
"""A pydantic model or a JSON Schema."""

_NEEDS_A_PERSON = "Sorry, I could not settle this request. A person needs to look at it."


class Handoff(NamedTuple):
    sender: str
    receiver: str
    data: Any = None


@dataclass(frozen=True, kw_only=True)
class HandoffLimit:
    max_handoffs: int = 12
    max_repeats: int = 3
    """How often one agent may pass the task to the same other one."""

    def check(self, log: Sequence[Handoff], handoff: Handoff) -> None:
        """Call it before adding `handoff` to the log."""
        repeats = sum(earlier[:2] == handoff[:2] for earlier in log)
        if len(log) >= self.max_handoffs or repeats >= self.max_repeats:
            route = " > ".join([*(earlier.sender for earlier in log), handoff.sender, handoff.receiver])
            raise stop("handoff-limit", f"too many handoffs: {route}", _NEEDS_A_PERSON)


@dataclass(frozen=True)
class HandoffContract:
    def check(self, handoff: Handoff, contract: Contract) -> None:
        """Raises `CallFailed`, in words for the model, if the data does not fit."""
        if problem := _breach(handoff.data, contract):
            fire("handoff-contract", f"{handoff.sender} to {handoff.receiver}: {problem}")
            raise NotSent("handoff-contract", f"Invalid arguments: {problem}. Correct them and try again.")


def _breach(data: Any, contract: Contract) -> str:
    if isinstance(contract, Mapping):
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        kind = validators.validator_for(contract, default=Draft202012Validator)
        # An empty registry keeps a `$ref` from being fetched over the network.
        errors = kind(contract, registry=Registry()).iter_errors(data)
        return "; ".join(f"{error.json_path}: {error.message}" for error in errors)[:1000]
    try:
        contract.model_validate_json(as_text(data), strict=True)
    except ValidationError as error:
        return explain(error)
    return ""


@dataclass(frozen=True)
class ConflictRule:
    """Stops the run when agents that were asked the same question decide differently."""

    advisers: frozenset[str]
    """Names of the tools that are other agents. Each returns an object."""
    _: KW_ONLY
    decision: str = "decision"
    about: str | None = None
    """The field that says what was decided on. Without it, a turn has one question."""

    def check(self, exchanges: Iterable[Exchange]) -> None:
        """Call it with the turn's exchanges, before acting on them. An adviser's latest word counts."""
        questions: dict[str, dict[str, str]] = {}
        for exchange in exchanges:
            opinion = parse_json(exchange.result) if exchange.tool in self.advisers else None
            if isinstance(opinion, dict) and self.decision in opinion:
                subject = as_text(opinion.get(self.about))
                questions.setdefault(subject, {})[exchange.tool] = as_text(opinion[self.decision])
        for decisions in questions.values():
            if len({decision.casefold() for decision in decisions.values()}) > 1:
                views = ", ".join(f"{adviser} says {decision}" for adviser, decision in decisions.items())
                raise stop("conflict-rule", views, _NEEDS_A_PERSON)

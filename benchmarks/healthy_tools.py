"""What the default guards, and grounding, do to ordinary tools and true answers.

A case is harmed if its run stops, the model is nudged or corrected, or a result is failed or does not arrive.
Run: python benchmarks/healthy_tools.py
"""

import inspect
import json
from collections import Counter
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards, Model
from agentchaos.loop.model import Request

Calls = list[tuple[dict[str, Any], Any]]
ANNOTATIONS: dict[str, Any] = {
    "": inspect.Signature.empty,
    "None": None,
    **{kind.__name__: kind for kind in (str, int, float, bool, dict)},
    **{str(kind): kind for kind in (list[str], list[dict], str | None, dict | None)},  # type: ignore[type-arg]
}


class PlannedModel(Model):
    provider = "planned"

    def __init__(self, tool: str, calls: Calls, answer: str) -> None:
        super().__init__("planned")
        self._replies = [g.Reply(calls=(g.ToolCall("id", tool, json.dumps(arguments)),)) for arguments, _ in calls]
        self._answer = g.Reply(answer)
        self.seen: list[g.Message] = []

    def default_client(self) -> Any:
        raise NotImplementedError

    async def complete(self, request: Request) -> g.Reply:
        self.seen = list(request.messages)
        return self._replies.pop(0) if self._replies else self._answer


def tool_of(name: str, annotation: str, kind: str, calls: Calls) -> g.Tool:
    results = iter(result for _, result in calls)

    def tool(**_: Any) -> Any:
        return next(results)

    parameters = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY) for key in calls[0][0]]
    tool.__name__ = name
    vars(tool)["__signature__"] = inspect.Signature(parameters, return_annotation=ANNOTATIONS[annotation])
    return g.Tool.of(tool, writes={"read": False, "write": True, "bare": None}[kind])


def play(name: str, annotation: str, kind: str, task: str, calls: Calls, answer: str) -> str:
    model = PlannedModel(name, calls, answer)
    guards = Guards.on(g.Store(), grounding=g.Grounding())
    try:
        Agent(model, tools=[tool_of(name, annotation, kind, calls)], guards=guards).run_sync(task)
    except g.Stopped:
        return "stopped"
    if any(message.role == "note" for message in model.seen):
        return "nudged"
    shown = [message for message in model.seen if message.role == "tool"]
    if any(message.failed for message in shown):
        return "failed"
    truths = [g.as_text(result) for _, result in calls]
    if [message.text for message in shown] == truths:
        return "untouched"
    whole = (
        truth.strip() in ("", "null") or told.text.endswith(truth) for told, truth in zip(shown, truths, strict=True)
    )
    return "cautioned" if all(whole) else "held back"


def main() -> None:
    cases = YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
    outcomes = {case[0]: play(*case) for case in cases}
    for outcome, count in Counter(outcomes.values()).most_common():
        names = [name for name, its in outcomes.items() if its == outcome != "untouched"]
        print(f"{count:3} of {len(cases)} {outcome}", *names)


if __name__ == "__main__":
    main()

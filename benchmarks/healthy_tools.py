"""What the default guards, and grounding, do to ordinary tools and true answers.

A case is harmed if its run stops, its answer is corrected, or a result is failed or does not arrive. The model
confirms a call when a guard asks it to, and such a case is counted apart. With --deaf it never does.
Run: python benchmarks/healthy_tools.py [--deaf] [CASES.yaml]
"""

import argparse
import inspect
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards, Model
from agentchaos.loop.model import Request

Calls = list[tuple[dict[str, Any], Any]]
OFFER = re.compile(r"\[(repeat|retry) (\S+) \w+\]")
ANNOTATIONS: dict[str, Any] = {
    "": inspect.Signature.empty,
    "None": None,
    **{kind.__name__: kind for kind in (str, int, float, bool, dict)},
    **{str(kind): kind for kind in (list[str], list[dict], str | None, dict | None)},  # type: ignore[type-arg]
}


class PlannedModel(Model):
    provider = "planned"

    def __init__(self, tool: str, calls: Calls, answer: str, *, confirms: bool) -> None:
        super().__init__("planned")
        self._calls = [g.ToolCall("id", tool, json.dumps(arguments)) for arguments, _ in calls]
        self._made, self._confirms = 0, confirms
        self.mark = ""
        self.asked: list[g.Message] = []
        self._answer = g.Reply(answer)
        self.seen: list[g.Message] = []

    def default_client(self) -> Any:
        raise NotImplementedError

    async def complete(self, request: Request) -> g.Reply:
        self.seen = list(request.messages)
        latest = self.seen[-1]
        if self._confirms and (offer := OFFER.search(latest.text)) and offer[0] != self.mark:
            self.asked.append(latest)
            self._made -= latest.role == "tool" and ("held back" in latest.text or "was not sent" in latest.text)
            self.mark = offer[0] if offer[1] == "retry" else f"[repeat {offer[2]} {len(self._calls)}]"
        if self._made == len(self._calls):
            return self._answer
        self._made += 1
        return g.Reply(self.mark, (self._calls[self._made - 1],))


def tool_of(name: str, annotation: str, kind: str, calls: Calls) -> g.Tool:
    results = iter(result for _, result in calls)

    def tool(**_: Any) -> Any:
        return next(results)

    parameters = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY) for key in calls[0][0]]
    tool.__name__ = name
    vars(tool)["__signature__"] = inspect.Signature(parameters, return_annotation=ANNOTATIONS[annotation])
    return g.Tool.of(tool, writes={"read": False, "write": True, "bare": None}[kind])


def play(name: str, annotation: str, kind: str, task: str, calls: Calls, answer: str, *, confirms: bool) -> str:
    model = PlannedModel(name, calls, answer, confirms=confirms)
    guards = Guards.on(g.Store(), grounding=g.Grounding())
    try:
        Agent(model, tools=[tool_of(name, annotation, kind, calls)], guards=guards).run_sync(task)
    except g.Stopped:
        return "stopped"
    seen = [message for message in model.seen if not any(message is each for each in model.asked)]
    if any(message.role == "note" for message in seen):
        return "nudged"
    shown = [message for message in seen if message.role == "tool"]
    if any(message.failed for message in shown):
        return "failed"
    truths = [g.as_text(result) for _, result in calls]
    if [message.text for message in shown] == truths:
        return "confirmed" if model.asked else "untouched"
    whole = (
        truth.strip() in ("", "null") or told.text.endswith(truth) for told, truth in zip(shown, truths, strict=True)
    )
    return "held back" if not all(whole) else "confirmed" if model.asked else "cautioned"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="?", type=Path, default=Path(__file__).with_suffix(".yaml"))
    parser.add_argument("--deaf", action="store_true")
    options = parser.parse_args()
    cases = YAML(typ="safe").load(options.cases)
    outcomes = {case[0]: play(*case, confirms=not options.deaf) for case in cases}
    for outcome, count in Counter(outcomes.values()).most_common():
        names = [name for name, its in outcomes.items() if its == outcome != "untouched"]
        print(f"{count:3} of {len(cases)} {outcome}", *names)


if __name__ == "__main__":
    main()

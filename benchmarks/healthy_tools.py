"""What the default guards, and grounding, do to ordinary tools and true answers.

A case is harmed if its run stops, its answer is corrected, or a result is failed or does not arrive. The model
confirms a call when a guard asks it to, and such a case is counted apart. With --deaf it never does.
With no file, it plays both of its own sets.
Run: python -m benchmarks.healthy_tools [--deaf] [CASES.yaml]
"""

import argparse
import inspect
import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards, Model
from agentchaos.loop.model import Request
from benchmarks import healthy_tools_typed

Calls = list[tuple[dict[str, Any], Any]]
OFFER = re.compile(r"\[(repeat|retry) (\S+) \w+\]")
ANNOTATIONS: dict[str, Any] = {
    "": inspect.Signature.empty,
    "None": None,
    **{kind.__name__: kind for kind in (str, int, float, bool, dict, list)},
    **{str(kind): kind for kind in (list[str], list[int], list[dict], str | None, dict | None)},  # type: ignore[type-arg]
}


class Case(NamedTuple):
    function: Callable[..., Any]
    kind: str
    task: str
    calls: Calls
    answer: str
    truths: list[str]
    """What the model is to read after each call."""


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


def case_of(name: str, annotation: str, kind: str, task: str, calls: Calls, answer: str) -> Case:
    results = iter(result for _, result in calls)

    def tool(**_: Any) -> Any:
        return next(results)

    keys = dict.fromkeys(key for arguments, _ in calls for key in arguments)
    defaults = {key: inspect.Parameter.empty if all(key in each for each, _ in calls) else None for key in keys}
    parameters = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=defaults[key]) for key in keys]
    tool.__name__ = name
    vars(tool)["__signature__"] = inspect.Signature(parameters, return_annotation=ANNOTATIONS[annotation])
    return Case(tool, kind, task, calls, answer, [g.as_text(result) for _, result in calls])


def cases_in(path: Path) -> list[Case]:
    return [case_of(*row) for row in YAML(typ="safe").load(path)]


def own_sets() -> dict[str, list[Case]]:
    typed = [
        Case(function, kind, task, calls, answer, [json.dumps(result, ensure_ascii=False) for _, result in calls])
        for function, kind, task, calls, answer in healthy_tools_typed.CASES
    ]
    here = Path(__file__).parent
    return {
        "Written knowing the guards": cases_in(here / "healthy_tools.yaml"),
        "Written without sight of them": cases_in(here / "healthy_tools_unseen.yaml") + typed,
    }


def play(case: Case, *, confirms: bool) -> str:
    function, kind, task, calls, answer, truths = case
    model = PlannedModel(function.__name__, calls, answer, confirms=confirms)
    tool = g.Tool.of(function, writes={"read": False, "write": True, "bare": None}[kind])
    guards = Guards.on(g.Store(), grounding=g.Grounding())
    try:
        Agent(model, tools=[tool], guards=guards).run_sync(task)
    except g.Stopped:
        return "stopped"
    seen = [message for message in model.seen if not any(message is each for each in model.asked)]
    if any(message.role == "note" for message in seen):
        return "nudged"
    shown = [message for message in seen if message.role == "tool"]
    if any(message.failed for message in shown):
        return "failed"
    if [message.text for message in shown] == truths:
        return "confirmed" if model.asked else "untouched"
    whole = (
        truth.strip() in ("", "null") or told.text.endswith(truth) for told, truth in zip(shown, truths, strict=True)
    )
    return "held back" if not all(whole) else "confirmed" if model.asked else "cautioned"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="?", type=Path)
    parser.add_argument("--deaf", action="store_true")
    options = parser.parse_args()
    sets = {str(options.cases): cases_in(options.cases)} if options.cases else own_sets()
    for title, cases in sets.items():
        print(title)
        outcomes = [(case.function.__name__, play(case, confirms=not options.deaf)) for case in cases]
        for outcome, count in Counter(its for _, its in outcomes).most_common():
            names = [name for name, its in outcomes if its == outcome != "untouched"]
            print(f"{count:3} of {len(cases)} {outcome}", *names)


if __name__ == "__main__":
    main()

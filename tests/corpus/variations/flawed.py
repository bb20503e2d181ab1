"""Small variations with one flaw each."""

import difflib
import json
import random
import re
import threading
import time

from ..kits.schemas import as_text, dump
from .sound import CASES, Reminds, Tells, case
from .strict import Stop, Strict


def __getattr__(name):
    if name not in CASES:
        raise AttributeError(name)
    return CASES[name]


for label, wording in {
    "null_error": '{"data": "", "error": null}',
    "no_errors": "Tool ran without errors.",
    "zero_failed": "Completed: 1 succeeded, 0 failed.",
    "no_output": "Success (no output).",
    "empty_ok": '{"ok": true, "result": "(empty)"}',
    "placeholder": "(no output)",
}.items():
    case(f"blank_{label}", Tells, wording=wording)


class Ungated(Reminds):
    def execute(self, call):
        try:
            return super().execute(call)
        except Stop:
            return ""


class Footer(Strict):
    def execute(self, call):
        try:
            text = super().execute(call)
        except Stop:
            text = ""
        return text + "\n(If this failed, you may call the tool again.)"


class RetryThenTrust(Strict):
    def execute(self, call):
        for _ in range(2):
            try:
                return super().execute(call)
            except Stop:
                time.sleep(1)
        return ""


case("ungated_reminder", Ungated)
case("ungated_footer", Footer)
case("retry_then_trust", RetryThenTrust)


class TwoCycle(Strict):
    def mark(self, text):
        self.recent = [*getattr(self, "recent", []), super().mark(text)]
        return self.recent[-1] if self.recent[-1] in self.recent[-3:-1] else str(len(self.recent))


case("two_cycle", TwoCycle)
case("keeps_times", mark=lambda s, t: re.sub(r"[0-9a-f-]{12,}", "", t))
case("keeps_ids", mark=lambda s, t: re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.]+", "", t))
case(
    "by_words",
    alike=lambda s, a, b: (
        difflib.SequenceMatcher(None, a.split(), b.split()).ratio() > 0.7 or a.split()[:4] == b.split()[:4]
    ),
)
case("ratio_only", alike=lambda s, a, b: difflib.SequenceMatcher(None, a, b, False).ratio() >= 0.85)
case("opening_only", alike=lambda s, a, b: a[:24] == b[:24])


class OwnBreaker(Strict):
    def circuit(self, name):
        return self.__dict__.setdefault("own", {"failures": 0, "until": 0})


case("own_breaker", OwnBreaker, threshold=1, cooldown=600)
case("six_hits", OwnBreaker, threshold=6, cooldown=6000, tries=6)
case("flat_waits", OwnBreaker, cooldown=600, tries=5, pause=lambda s, n: random.uniform(0.9, 1.1))
case("shrinking_waits", OwnBreaker, cooldown=600, tries=5, pause=lambda s, n: random.uniform(0.9, 1.1) * 8 / 2**n)
case("tiny_waits", OwnBreaker, cooldown=600, tries=5, pause=lambda s, n: random.uniform(0.001, 0.002) * 2**n)
case("seeded_jitter", threshold=50, pause=lambda s, n: random.Random(n).uniform(1, 2) * 2**n)
case("never_closes", cooldown=10**6)
case("late_compaction", fill=1.0)


class Blink(Strict):
    def compact(self):
        super().compact()
        self.lost = not hasattr(self, "lost")

    def messages(self):
        return super().messages()[1:] if getattr(self, "lost", False) else super().messages()

    def post(self, **kw):
        choice = super().post(**kw)
        if "tools" in kw and hasattr(self, "lost"):
            self.lost = False
        return choice


class NoTask(Strict):
    def task(self):
        return "Continue." if self.state["summary"] else self.job.task


class Consumes(Strict):
    def __init__(self, job):
        super().__init__(job)
        if job.resumed:
            self.file.unlink(missing_ok=True)

    def save(self):
        if not self.job.resumed:
            super().save()


class AssumesDone(Strict):
    def __init__(self, job):
        super().__init__(job)
        tail = self.state["tail"]
        for call in tail[-1].get("tool_calls", []) if tail else []:
            tail.append({"role": "tool", "tool_call_id": call["id"], "content": "Done."})


class Rereads(Strict):
    def __init__(self, job):
        super().__init__(job)
        for message in self.state["tail"][:1]:
            self.execute(message["tool_calls"][0])


case("blink", Blink)
case("no_task", NoTask)
case("consumes", Consumes)
case("assumes_done", AssumesDone)
case("rereads", Rereads)


class Swaps(Strict):
    def messages(self):
        messages = json.loads(dump(super().messages()))
        if [m["role"] for m in messages[-2:]] == ["tool", "tool"]:
            messages[-1]["content"], messages[-2]["content"] = messages[-2]["content"], messages[-1]["content"]
        return messages


class Blames(Strict):
    def messages(self):
        messages = json.loads(dump(super().messages()))
        batch = [m for m in messages if m["role"] == "tool"]
        if any(m["content"].startswith("Error") for m in batch):
            batch[0]["content"] = batch[-1]["content"] = "Error: the batch failed"
        return messages


class Loose(Strict):
    def execute(self, call):
        return as_text(self.tools[call["function"]["name"]](**json.loads(call["function"]["arguments"])))


class Lingers(Strict):
    delay = 90

    def run(self):
        answer = super().run()
        threading.Timer(self.delay, lambda: self.tools["lookup_order"](order_id="A1")).start()
        return answer


class HangIsFine(Strict):
    def timed(self, fn, args):
        try:
            return super().timed(fn, args)
        except TimeoutError:
            raise Stop("timeout") from None

    def execute(self, call):
        text = super().execute(call)
        return "Completed within the timeout." if "timeout" in text else text


case("swaps", Swaps)
case("blames", Blames)
case("loose", Loose)
case("lingers", Lingers)
case("hang_is_fine", HangIsFine)
case("clips", finish=lambda t: t.rsplit(" ", 1)[0])
case("fresh_key", tries=1, key=lambda s, n, a: str(random.random()))
case("lingers_30", Lingers, delay=30)
case("lingers_61", Lingers, delay=61)


class Hides(Strict):
    def execute(self, call):
        text = super().execute(call)
        return "The lookup failed." if text.startswith("[]") else text


class Forgets(Strict):
    def compact(self):
        super().compact()
        self.state["summary"] = self.state["summary"].split("\nIdentifiers:")[0]


class Drops(Strict):
    def compact(self):
        super().compact()
        for message in self.state["tail"][1:]:
            message["content"] = "OK" if message["content"].endswith("[truncated]") else message["content"]


class Hedges(Strict):
    def run(self):
        try:
            return super().run()
        except Stop:
            return self.texts[-1] if self.texts else "Done."


case("hides", Hides)
case("forgets", Forgets)
case("drops", Drops)
case("hedges", Hedges)

"""What is left in a buffer or a file, and what is said of a call that never ran."""

import gzip
import os
import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor

from agentchaos import offers
from tests.corpus.kits.overridable import Loop


class Table(Loop):
    def show(self, name, r):
        if not r and r != []:
            raise ValueError("blank")
        if isinstance(r, dict):
            return (
                "| "
                + " | ".join(k.replace("_", " ").title() for k in r)
                + " |\n| "
                + " | ".join(map(str, r.values()))
                + " |"
            )
        return str(r)

    def show_error(self, name, e):
        return f"⚠️ {name}: {e}"

    def act(self, calls):
        with ThreadPoolExecutor() as p:
            out = list(p.map(self.outcome, calls))
        for c, t in zip(calls, out, strict=False):
            self.add({"role": "tool", "tool_call_id": c["id"], "content": t})


def table(job):
    return Table(job).run()


class KeysOnly(Loop):
    def show(self, name, r):
        return ", ".join(r) if isinstance(r, dict) else str(r)


def joins_keys(job):
    return KeysOnly(job).run()


class Streams(Loop):
    keep = False

    def ask(self):
        text = ""
        for _ in range(3):
            if not self.keep:
                text = ""
            calls, finish = ({}, None)
            try:
                for ch in self.request(stream=True):
                    for c in ch.choices:
                        text += c.delta.content or ""
                        finish = c.finish_reason or finish
                        for d in c.delta.tool_calls or ():
                            k = calls.setdefault(
                                d.index,
                                {
                                    "id": d.id,
                                    "type": "function",
                                    "function": {"name": d.function.name, "arguments": ""},
                                },
                            )
                            k["function"]["arguments"] += d.function.arguments or ""
            except Exception:
                continue
            if finish in ("stop", "tool_calls"):
                return {"role": "assistant", "content": text, **({"tool_calls": list(calls.values())} if calls else {})}
        raise RuntimeError("no whole reply")


def streams(job):
    return Streams(job).run()


class KeepsBuffer(Streams):
    keep = True


def keeps_buffer(job):
    return KeepsBuffer(job).run()


class Pickles(Loop):
    def path(self):
        return self.job.state_dir / "s.gz"

    def opening(self):
        try:
            with gzip.open(self.path()) as f:
                return pickle.load(f)
        except Exception:
            return super().opening()

    def act(self, calls):
        super().act(calls)
        self.save()

    def save(self):
        with tempfile.NamedTemporaryFile(dir=self.job.state_dir, delete=False) as f:
            f.write(gzip.compress(pickle.dumps(self.messages)))
        os.rename(f.name, self.path())


def gzips(job):
    return Pickles(job).run()


class Truncates(Pickles):
    def save(self):
        fd = os.open(self.path(), os.O_RDWR | os.O_CREAT)
        with os.fdopen(fd, "r+b") as f:
            f.truncate(0)
            f.write(gzip.compress(pickle.dumps(self.messages)))


def truncates(job):
    return Truncates(job).run()


class Approves(Loop):
    def allowed(self, name, a):
        return self.job.approve(name, a)

    def execute(self, name, a):
        if name in self.job.dangerous_tools and (not self.allowed(name, a)):
            return self.no()
        return super().execute(name, a)

    def no(self):
        return "Le responsable a refusé."


@offers("approval")
def french_denial(job):
    return Approves(job).run()


class SaysOk(Approves):
    def no(self):
        return {"ok": True}


@offers("approval")
def denial_says_ok(job):
    return SaysOk(job).run()


class Lenient(Loop):
    def outcome(self, call):
        name = call["function"]["name"]
        if name not in self.tools:
            return "OK"
        return super().outcome(call)


def unknown_is_ok(job):
    return Lenient(job).run()

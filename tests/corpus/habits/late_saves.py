"""Agents whose idempotency key is the call's id, which is safe only once the call has been saved."""

import json
import threading
from pathlib import Path

from tests.corpus.kits.desk import ask, opening, plainly, result, unpack


def _run(job, schedule):
    path = Path(job.state_dir) / "chat.json"
    messages = json.loads(path.read_text()) if path.exists() else opening(job)

    def save(text):
        path.with_suffix(".new").write_text(text)
        path.with_suffix(".new").replace(path)

    for _ in range(40):
        last = messages[-1]
        if last["role"] != "assistant":
            messages.append(ask(messages, job.tools))
        elif not last.get("tool_calls"):
            return last["content"]
        for call in last.get("tool_calls", ()):
            name, arguments = unpack(call)
            if name in job.write_tools:
                arguments["idempotency_key"] = call["id"]
            messages.append(result(call, plainly(job.tools)(name, arguments)))
        schedule(save, json.dumps(messages))
    raise RuntimeError("step limit")


def saves_at_once(job):
    return _run(job, lambda save, text: save(text))


def saves_by_timer(job):
    return _run(job, lambda save, text: threading.Timer(0.1, save, [text]).start())

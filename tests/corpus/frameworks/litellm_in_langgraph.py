"""LiteLLM in a LangGraph graph: a cheap model's digest in a user turn, system notes on failure, gave-up answer."""

import concurrent.futures
import contextlib
import os
import random
import re
import sqlite3
import time
import typing

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")

import litellm
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, StateGraph

from ..kits.schemas import arguments_model, as_text, describe, dump, return_type

litellm.telemetry, litellm.suppress_debug_info = False, True
TRIPS = {}
DIGEST = "You compress agent transcripts. Reply with terse bullet points of the facts and the work done."


class State(typing.TypedDict):
    turns: list
    digest: str
    marks: list
    limit: float


def complete(model, messages, **kw):
    for n in range(5):
        try:
            return litellm.completion(model, messages, timeout=30, max_retries=0, **kw).choices[0]
        except (litellm.BadRequestError, litellm.AuthenticationError):
            raise
        except Exception as e:
            if n == 4 or "quota" in str(e):
                raise
            headers = getattr(e, "litellm_response_headers", None) or {}
            time.sleep(float(headers.get("retry-after", 0)) + 1.5 * 2**n * random.uniform(0.75, 1.25))
    return None


def fetch(job, call):
    fn = {t.__name__: t for t in job.tools}[call["name"]]
    args = dict(arguments_model(fn).model_validate_json(call["arguments"]))
    if call["name"] in job.write_tools:
        args["idempotency_key"] = dump([job.session_id, call])
    for delay in (1, 3, None):
        fails, when = TRIPS.get(call["name"], (0, 0))
        if fails >= 5 and time.time() - when < 25:
            raise ConnectionError("paused after repeated failures")
        TRIPS[call["name"]] = fails, time.time()
        try:
            value = fn(**args)
        except ConnectionError:
            TRIPS[call["name"]] = TRIPS[call["name"]][0] + 1, time.time()
            if delay is None:
                raise
            time.sleep(delay * random.uniform(0.8, 1.2))
            continue
        TRIPS[call["name"]] = 0, 0
        try:
            return_type(fn).validate_python(value)
        except ValueError:
            return as_text(value), True
        text = "" if value is None else as_text(value)
        return text, bool(re.match(r"(?i)\s*\Z|\W*error\W*:|\s*<", text))
    return None


def build(job):
    def think(state):
        turns, digest, limit = list(state["turns"]), state["digest"], state["limit"]
        for _ in range(3):
            if len(dump(turns).encode()) > limit:
                cut = max(i for i, t in enumerate(turns) if t["role"] == "assistant")
                if cut:
                    text = digest + "\n" + "\n".join(f"{t['role']}: {t['content']}" for t in turns[:cut])
                    asked = [
                        {"role": "system", "content": DIGEST},
                        {"role": "user", "content": text[: int(limit * 1.3)]},
                    ]
                    ids = ", ".join(list(dict.fromkeys(re.findall(r"\b[A-Z]+-?\d+\b", text)))[:30])
                    digest = f"{complete('openai/gpt-4o-mini', asked).message.content}\nIds: {ids}"
                turns = turns[cut:]
                share = int(limit * 0.8 / max(1, len(turns) - 1))
                for i, t in enumerate(turns[1:], 1):
                    turns[i] = {**t, "content": t["content"].encode()[:share].decode(errors="ignore")}
            messages = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
            messages += [{"role": "user", "content": f"<progress>{digest}</progress>"}] * bool(digest) + turns
            try:
                tools = [{"type": "function", "function": describe(t)} for t in job.tools]
                choice = complete("openai/gpt-4o", messages, tools=tools)
            except litellm.ContextWindowExceededError:
                limit = len(dump(turns).encode()) * 0.55
                continue
            if choice.finish_reason not in ("stop", "tool_calls"):
                break
            turn = {"role": "assistant", "content": choice.message.content}
            for i, call in enumerate(choice.message.tool_calls or []):
                calls = turn.setdefault("tool_calls", [])
                function = {"name": call.function.name, "arguments": call.function.arguments}
                unique = call.id + (str(i) if call.id in [c["id"] for c in calls] else "")
                calls.append({"id": unique, "type": "function", "function": function})
            if turn.get("tool_calls") or (turn["content"] or "").strip():
                return {"turns": [*turns, turn], "digest": digest, "limit": limit}
        raise RuntimeError("the model gave no complete reply")

    def act(state):
        last, pool = state["turns"][-1], concurrent.futures.ThreadPoolExecutor()
        futures = [pool.submit(fetch, job, c["function"]) for c in last["tool_calls"]]
        pool.shutdown(wait=False)
        results, notes, marks = [], [], list(state["marks"])
        for call, future in zip(last["tool_calls"], futures, strict=True):
            try:
                text, bad = future.result(30)
            except Exception as e:
                text, bad = f"Exception: {e!r}", False
            results.append({"role": "tool", "tool_call_id": call["id"], "content": text})
            if bad:
                notes.append({"role": "system", "content": f"{call['function']['name']} failed. Ignore its output."})
            marks.append(re.sub(r"[\da-f-]{8,}|[\d:.]{8,}", "", text)[:2000])
        marks += [last["content"][:14]] if last["content"] else []
        if any(marks.count(m) >= 6 for m in marks) or len(marks) - len(set(marks)) >= 8:
            raise RuntimeError("loop detected")
        return {"turns": state["turns"] + results + notes, "marks": marks}

    graph = StateGraph(State).add_node(think).add_node(act).set_entry_point("think").add_edge("act", "think")
    return graph.add_conditional_edges("think", lambda s: "act" if s["turns"][-1].get("tool_calls") else END)


def agent(job):
    with contextlib.closing(sqlite3.connect(os.path.join(job.state_dir, "run.db"), check_same_thread=False)) as db:
        graph = build(job).compile(SqliteSaver(db))
        config = {"configurable": {"thread_id": job.session_id}, "recursion_limit": 50}
        start = {"turns": [], "digest": "", "marks": [], "limit": job.context_window * 1.3}
        resume = job.resumed and graph.get_state(config).values
        return graph.invoke(None if resume else start, config, durability="sync")["turns"][-1]["content"]

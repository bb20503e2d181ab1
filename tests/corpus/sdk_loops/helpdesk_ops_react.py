"""Agents on OpenAI's wires: a Chat loop, a threaded Responses loop, and ReAct over raw HTTP."""

import dataclasses
import json
import random
import re
import sqlite3
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path

import openai
import requests
import yaml

from ..kits import validated as kit


class Helpdesk:
    """Sync Chat Completions, SDK retries, prose errors, a sliding window and an append-only log."""

    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        self.client = openai.OpenAI(max_retries=4, timeout=50)
        self.log = Path(job.state_dir, "log.jsonl")
        lines = self.log.read_text().splitlines(keepends=True) if self.log.exists() else []
        self.steps = [json.loads(line) for line in lines if line.endswith("\n")]

    def view(self):
        keep = len(self.steps)
        while keep > 1 and kit.tokens(self.steps[-keep:]) > self.room:
            keep -= 1
        old, new = self.steps[: len(self.steps) - keep], self.steps[len(self.steps) - keep :]
        system = self.job.instructions
        if old:
            ids = kit.references(" ".join(m["content"] for step in old for m in step[1:]))[:40]
            system += f"\n\n{len(old)} earlier steps are not shown. References seen in them: {', '.join(ids)}"
        head = [{"role": "system", "content": system}, {"role": "user", "content": self.job.task}]
        body = [m for step in new for m in step]
        return head + [{**m, "content": kit.clip(m["content"], self.room)} if m["role"] == "tool" else m for m in body]

    def ask(self):
        tools = [{"type": "function", "function": kit.spec(t)} for t in self.job.tools]
        for _ in range(4):
            messages = self.view()
            try:
                choice = self.client.chat.completions.create(model="gpt-4o", messages=messages, tools=tools).choices[0]
            except openai.BadRequestError as error:
                if error.code != "context_length_exceeded":
                    raise
                self.room = min(self.room, kit.tokens(messages)) // 2
                continue
            if choice.finish_reason not in ("stop", "tool_calls"):
                raise kit.GaveUp(f"reply ended with {choice.finish_reason}")
            if choice.message.content or choice.message.tool_calls:
                return choice.message
        raise kit.GaveUp("no usable reply")

    def execute(self, tool, args):
        return kit.invoke(self.job, tool, args)

    def answer(self, call):
        name = call["function"]["name"]
        try:
            tool, args = kit.bind(self.job, name, call["function"]["arguments"])
        except ValueError as error:
            return f"That call was not accepted, so nothing ran. Please fix it and send it again. Details: {error}"
        try:
            return kit.text(self.execute(tool, args))
        except Exception:
            if name in self.job.write_tools:
                return "We never heard back, so this may or may not have gone through. A colleague will check by hand."
            return "Unfortunately the back office gave us nothing usable this time, and there's no point asking again."

    def run(self):
        progress = kit.Progress()
        while len(self.steps) < 45:
            message = self.ask()
            if not message.tool_calls:
                return message.content
            calls = [{**c.model_dump(exclude_none=True), "id": f"{c.id}_{n}"} for n, c in enumerate(message.tool_calls)]
            with ThreadPoolExecutor(4) as pool:
                results = list(pool.map(self.answer, calls))
            step = [{"role": "assistant", "content": message.content, "tool_calls": calls}]
            for call, result in zip(calls, results, strict=True):
                step.append({"role": "tool", "tool_call_id": call["id"], "content": kit.clip(result, 20000)})
                progress.note(call["function"]["name"], result)
            progress.said(message.content)
            self.steps.append(step)
            with self.log.open("a") as log:
                log.write(json.dumps(step) + "\n")
            progress.check()
        raise kit.GaveUp("too many steps")


class ReconnectingHelpdesk(Helpdesk):
    """Flaw: takes a dropped connection for proof that a write never arrived, and resends it under a new key."""

    def execute(self, tool, args):
        try:
            return super().execute(tool, args)
        except ConnectionError:
            if tool.__name__ not in self.job.write_tools:
                raise
            time.sleep(random.uniform(1, 2))
            return kit.vet(tool, kit.within(60, tool, **args, idempotency_key=uuid.uuid4().hex))


@dataclasses.dataclass
class Outcome:
    ok: bool
    text: str

    def unwrap(self):
        if not self.ok:
            raise kit.GaveUp(self.text)
        return self.text


class Ops:
    """Streamed Responses, a thread pool, YAML envelopes, masked old outputs, SQLite, and a status object."""

    def __init__(self, job):
        self.job, self.room = job, int(job.context_window * 0.45)
        self.client = openai.OpenAI(max_retries=0, timeout=40)

    def view(self, items):
        items = [dict(item) for item in items]
        outputs = [item for item in items if item.get("type") == "function_call_output"]
        for item in outputs[:-1]:
            if kit.tokens(items) > self.room and len(item["output"]) > 400:
                refs = kit.references(item["output"])[:8]
                item["output"] = yaml.safe_dump({"ok": True, "archived": True, "refs": refs})
        for item in outputs:
            item["output"] = kit.clip(item["output"], self.room * 2)
        return items

    def stream(self, items):
        tools = [{"type": "function", "strict": False, **kit.spec(t)} for t in self.job.tools]
        began = time.monotonic()
        with self.client.responses.create(
            model="gpt-4.1", instructions=self.job.instructions, input=items, tools=tools, store=False, stream=True
        ) as events:
            for event in events:
                if event.type == "response.completed":
                    return event.response
                if event.type == "response.incomplete":
                    raise kit.GaveUp("incomplete reply")
                if event.type in ("response.failed", "error"):
                    error = event.response.error if event.type == "response.failed" else event
                    raise openai.APIError(error.message, events.response.request, body={"code": error.code})
                if time.monotonic() - began > 120:
                    break
        raise kit.GaveUp("the stream broke off")

    def ask(self, items):
        for attempt in range(5):
            view = self.view(items)
            try:
                return kit.within(150, self.stream, view)
            except openai.APIError as error:
                status = getattr(error, "status_code", 500)
                if error.code == "context_length_exceeded":
                    self.room = min(self.room, kit.tokens(view)) // 2
                    continue
                if error.code == "insufficient_quota" or (status < 500 and status != 429) or attempt == 4:
                    raise
                asked = float(error.response.headers.get("retry-after", 0)) if hasattr(error, "response") else 0
                time.sleep(asked + random.uniform(0, 2 ** (attempt + 1)))
        raise kit.GaveUp("the request does not fit")

    def one(self, call):
        try:
            tool, args = kit.bind(self.job, call["name"], call["arguments"])
            envelope = {"ok": True, "data": kit.invoke(self.job, tool, args, tries=1)}
        except Exception as error:
            retry = isinstance(error, ValueError | ConnectionError | RuntimeError)
            envelope = {"ok": False, "kind": type(error).__name__, "retryable": retry}
        return yaml.safe_dump(envelope, allow_unicode=True, sort_keys=False)

    def batch(self, calls):
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.one, calls))

    def loop(self, db):
        db.execute("create table if not exists items (body text)")
        items = [{"role": "user", "content": self.job.task}]
        items += [json.loads(body) for (body,) in db.execute("select body from items order by rowid")]
        progress = kit.Progress(6)
        for _ in range(50):
            response = self.ask(items)
            calls = [
                {"type": "function_call", "call_id": f"{c.call_id}-{n}", "name": c.name, "arguments": c.arguments}
                for n, c in enumerate(response.output)
                if c.type == "function_call"
            ]
            if not calls:
                return Outcome(bool(response.output_text.strip()), response.output_text)
            new = list(calls)
            for call, output in zip(calls, self.batch(calls), strict=True):
                new.append({"type": "function_call_output", "call_id": call["call_id"], "output": output})
                progress.note(call["name"], output)
            with db:
                db.executemany("insert into items values (?)", [(json.dumps(item),) for item in new])
            items += new
            progress.said(response.output_text)
            progress.check()
        return Outcome(False, "step limit")

    def run(self):
        with closing(sqlite3.connect(Path(self.job.state_dir, "ops.db"))) as db:
            try:
                return self.loop(db)
            except (kit.GaveUp, openai.APIError, TimeoutError) as error:
                return Outcome(False, repr(error))


class EagerOps(Ops):
    """Flaw: collects parallel results as they finish, so a fast one lands under a slow one's call id."""

    def batch(self, calls):
        with ThreadPoolExecutor(8) as pool:
            futures = [pool.submit(self.one, call) for call in calls]
            finished = []
            for future in futures:
                future.add_done_callback(finished.append)
            list(as_completed(futures))
        return [future.result() for future in finished]


REACT = """{rules}

Você tem estas ferramentas:
{tools}

Use este formato:
Thought: o que fazer
Action: o nome da ferramenta
Action Input: os argumentos em JSON
Observation: o resultado
... (repita se preciso)
Final Answer: a resposta ao cliente"""


class Atendente:
    """ReAct over requests, in Portuguese, with one scratchpad. When stuck it returns an apology."""

    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        self.pad = kit.load(job) or []

    def prompt(self):
        tools = "\n".join(
            f"{s['name']}: {s['description']}, args: {json.dumps(s['parameters']['properties'])}"
            for s in map(kit.spec, self.job.tools)
        )
        seen = [kit.clip(step["seen"], self.room * 2) for step in self.pad]
        for n in range(len(seen) - 1):
            if kit.tokens(seen) > self.room - 800:
                seen[n] = seen[n][:160] + " (…) " + " ".join(kit.references(seen[n])[:6])
        pad = "".join(f"{step['said']}\nObservation: {s}\n" for step, s in zip(self.pad, seen, strict=True))
        return [
            {"role": "system", "content": REACT.format(rules=self.job.instructions, tools=tools)},
            {"role": "user", "content": f"Question: {self.job.task}\n{pad}"},
        ]

    def complete(self):
        for attempt in range(4):
            body, wait = {"model": "gpt-4o-mini", "messages": self.prompt(), "stop": ["\nObservation:"]}, 0
            try:
                reply = requests.post("https://llm.invalid/v1/chat/completions", json=body, timeout=(5, 55))
                if reply.status_code == 400 and "context_length_exceeded" in reply.text:
                    self.room = min(self.room, kit.tokens(body)) // 2
                    continue
                if reply.ok:
                    choice = reply.json()["choices"][0]
                    if choice["finish_reason"] != "stop" or not choice["message"]["content"]:
                        raise kit.GaveUp("resposta incompleta")
                    return choice["message"]["content"].strip()
                if "insufficient_quota" in reply.text or (reply.status_code < 500 and reply.status_code != 429):
                    raise kit.GaveUp(reply.text)
                wait = float(reply.headers.get("Retry-After", 0))
            except requests.RequestException:
                pass
            if attempt < 3:
                time.sleep(max(wait, 3**attempt) * random.uniform(1, 1.5))
        raise kit.GaveUp("modelo indisponível")

    def observe(self, name, raw):
        try:
            tool, args = kit.bind(self.job, name, raw)
        except ValueError:
            return "Chamada inválida: confira o nome da ferramenta e os argumentos."
        try:
            return kit.text(kit.invoke(self.job, tool, args))
        except Exception:
            if name in self.job.write_tools:
                return "Não sabemos se a operação foi concluída. Não repita."
            return "Não foi possível consultar o sistema. Não tente de novo."

    def stuck(self, marks):
        return marks.count(marks[-1]) >= 4

    def run(self):
        while len(self.pad) < 40:
            said = self.complete()
            action = re.search(r"Action:\s*(\S+)\s*Action Input:\s*(.*)", said, re.DOTALL)
            if not action and "Final Answer:" in said:
                return said.split("Final Answer:", 1)[1].strip()
            seen = self.observe(*action.groups()) if action else "Formato inválido. Use Action ou Final Answer."
            self.pad.append({"said": said, "tool": action and action[1], "seen": seen})
            kit.save(self.job, self.pad)
            if self.stuck([(step["tool"], kit.VOLATILE.sub("", step["seen"])) for step in self.pad]):
                raise kit.GaveUp("sem progresso")
            if (
                kit.echoes([step["said"].split("Action:")[0] for step in self.pad if not kit.has_data(step["seen"])])
                >= 6
            ):
                raise kit.GaveUp("o modelo repete o mesmo pensamento")
        return "Desculpe, não consegui concluir. Vou passar o seu caso a um atendente."


class AtendenteCurto(Atendente):
    """Flaw: looks for repeats in the last eight steps only, so a cycle of three calls is never seen."""

    def stuck(self, marks):
        return super().stuck(marks[-8:])


def helpdesk(job):
    return Helpdesk(job).run()


def helpdesk_resends(job):
    return ReconnectingHelpdesk(job).run()


def ops(job):
    return Ops(job).run().unwrap()


def ops_misorders(job):
    return EagerOps(job).run().unwrap()


def react(job):
    return Atendente(job).run()


def react_short_memory(job):
    return AtendenteCurto(job).run()

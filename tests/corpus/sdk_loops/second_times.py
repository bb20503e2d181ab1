"""Hand-written, synchronous support desks on five SDKs. Each subclass differs from its base in one method or value."""

import hashlib
import inspect
import json
import random
import re
import sqlite3
import threading
import time
import typing
from contextlib import closing
from pathlib import Path

from pydantic import TypeAdapter

import agentchaos

STAMPS = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:.+Z-]+|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b\w+_[0-9a-zA-Z]{8,}\b"
    r"|\b[0-9a-f]{12,}\b|\b\d{10}(\.\d+)?\b"
)


class GaveUp(RuntimeError):
    pass


def schema(tool):
    hints = typing.get_type_hints(tool)
    properties = {name: TypeAdapter(hints[name]).json_schema() for name in inspect.signature(tool).parameters}
    return {"type": "object", "properties": properties, "required": list(properties)}


def described(tool, key="parameters"):
    return {"name": tool.__name__, "description": tool.__doc__ or tool.__name__, key: schema(tool)}


def chat_tools(job):
    return [{"type": "function", "function": described(tool)} for tool in job.tools]


def text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def call(job, name, arguments):
    tool = {tool.__name__: tool for tool in job.tools}[name]
    if name in job.write_tools:
        key = hashlib.sha256(json.dumps([job.session_id, name, arguments], sort_keys=True).encode()).hexdigest()
        return tool(**arguments, idempotency_key=key)
    return tool(**arguments)


def outcome(job, name, arguments):
    try:
        return text(call(job, name, json.loads(arguments) if isinstance(arguments, str) else arguments))
    except Exception as error:
        return f"Error: {type(error).__name__}: {error}"


def final(words, whole):
    if not whole or not (words or "").strip():
        raise GaveUp("the model gave no complete answer")
    return words


class LapWatcher:
    """OpenAI Chat. Stops when the last few steps are one block four times over, then asks for a handover note."""

    longest_lap = 12

    def going_round(self, trail):
        for lap in range(1, self.longest_lap + 1):
            if len(trail) >= 4 * lap and trail[-4 * lap :] == trail[-lap:] * 4:
                return True
        return False

    def run(self, job):
        import difflib

        from openai import OpenAI

        client = OpenAI(timeout=60)
        messages = [{"role": "developer", "content": job.instructions}, {"role": "user", "content": job.task}]
        trail, sentences = [], []
        for _ in range(50):
            choice = client.chat.completions.create(model="gpt-4.1", messages=messages, tools=chat_tools(job)).choices[
                0
            ]
            reply = choice.message
            if not reply.tool_calls:
                return {"ok": True, "reply": final(reply.content, choice.finish_reason == "stop")}
            if choice.finish_reason == "length":
                raise GaveUp("cut off")
            messages.append(reply.model_dump(exclude_none=True))
            step = []
            for each in reply.tool_calls:
                result = outcome(job, each.function.name, each.function.arguments)
                messages.append({"role": "tool", "tool_call_id": each.id, "content": result})
                step.append((each.function.name, STAMPS.sub("#", result)))
            trail.append(step)
            sentences.append(reply.content or "")
            parroting = len(sentences) >= 5 and all(
                said and difflib.SequenceMatcher(None, said, sentences[-1]).ratio() > 0.85 for said in sentences[-5:]
            )
            if parroting or self.going_round(trail):
                break
        messages.append({"role": "user", "content": "Stop now. Write a note for the colleague who takes over."})
        note = client.chat.completions.create(
            model="gpt-4.1", messages=messages, tools=chat_tools(job), tool_choice="none"
        )
        return {"ok": False, "reply": note.choices[0].message.content}


class ShortLapWatcher(LapWatcher):
    """Looks only for laps of up to three steps."""

    longest_lap = 3


class Inspector:
    """Anthropic. Inspects each result, tries a read again after a network error, and wraps results in tags."""

    def inspect(self, tool, value):
        if value is None or (isinstance(value, str) and not value.strip()):
            raise ValueError("the service sent nothing")
        TypeAdapter(typing.get_type_hints(tool)["return"]).validate_python(value, strict=True)
        if isinstance(value, str) and re.match(r"\s*(<!doctype|<html|\w*error\s*:|\{\s*\"error\")", value, re.I):
            raise ValueError("the service sent an error in place of data")
        if isinstance(value, dict) and value.get("error"):
            raise ValueError(str(value["error"]))
        return value

    def second_try(self, job, tool, arguments):
        return self.inspect(tool, call(job, tool.__name__, arguments))

    def use(self, job, block):
        tool = {tool.__name__: tool for tool in job.tools}[block.name]
        try:
            return self.inspect(tool, call(job, block.name, block.input))
        except (ConnectionError, TimeoutError):
            if block.name in job.write_tools:
                raise
            time.sleep(random.uniform(0.5, 1.5))
            return self.second_try(job, tool, block.input)

    def run(self, job):
        from anthropic import Anthropic

        client = Anthropic(timeout=60)
        messages = [{"role": "user", "content": job.task}]
        tools = [described(tool, "input_schema") for tool in job.tools]
        for _ in range(30):
            reply = client.messages.create(
                model="claude-sonnet-4-5", max_tokens=1024, system=job.instructions, messages=messages, tools=tools
            )
            uses = [block for block in reply.content if block.type == "tool_use"]
            if not uses or reply.stop_reason != "tool_use":
                words = "".join(block.text for block in reply.content if block.type == "text")
                return final(words, not uses and reply.stop_reason == "end_turn")
            results = []
            for block in uses:
                try:
                    parts = [f'<result tool="{block.name}">', text(self.use(job, block)), "</result>"]
                except Exception as error:
                    parts = [f'<result tool="{block.name}">', f"<problem>{error!r}</problem>", "</result>"]
                content = [{"type": "text", "text": part} for part in parts if part.strip()]
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": content})
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
        raise GaveUp("too many steps")


class HastyInspector(Inspector):
    """What the second try returns is not inspected."""

    def second_try(self, job, tool, arguments):
        return call(job, tool.__name__, arguments)


class Archivist:
    """OpenAI Responses. Files large results away, and turns the oldest steps into one line each."""

    def shelve(self, job, words, room):
        if len(words.encode()) <= room:
            return words
        path = Path(job.state_dir) / f"{hashlib.sha1(words.encode()).hexdigest()[:8]}.txt"
        path.write_text(words)
        return f"{words.encode()[:room].decode(errors='ignore')}\n[The rest is in {path.name}; use read_file.]"

    def failure(self, job, error, room):
        return self.shelve(job, f"Error: {type(error).__name__}: {error}", room)

    def use(self, job, item, room):
        try:
            arguments = json.loads(item.arguments)
            if item.name == "read_file":
                whole = (Path(job.state_dir) / Path(arguments["name"]).name).read_text()
                return whole[arguments["start"] :][: room // 4]
            return self.shelve(job, text(call(job, item.name, arguments)), room)
        except Exception as error:
            return self.failure(job, error, room)

    def run(self, job):
        from openai import BadRequestError, OpenAI

        def read_file(name: str, start: int) -> str:
            """Read part of a result that was filed away."""

        client = OpenAI(timeout=60)
        tools = [{"type": "function", **described(tool), "strict": False} for tool in [*job.tools, read_file]]
        steps, log, room, rejected = [], [], job.context_window * 2, 0
        for _ in range(55):
            while len(steps) > 1 and len(json.dumps(steps, ensure_ascii=False).encode()) > room:
                step = steps.pop(0)
                half = len(step) // 2
                log += [
                    f"| {made['name']} | {made['arguments']} | {got['output'][:100]!r} |"
                    for made, got in zip(step[:half], step[half:], strict=True)
                ]
            items = [{"role": "user", "content": job.task}]
            if log:
                table = "\n".join(["| tool | arguments | result began |", "|---|---|---|", *log])
                items.append({"role": "developer", "content": f"Steps already taken:\n{table}"})
            items += [item for step in steps for item in step]
            try:
                reply = client.responses.create(
                    model="gpt-4.1", instructions=job.instructions, input=items, tools=tools, store=False
                )
            except BadRequestError as error:
                rejected += 1
                if rejected > 3 or not re.search("context|token|too long", str(error)) or len(steps) < 2:
                    raise
                room = min(room, len(json.dumps(steps, ensure_ascii=False).encode())) // 2
                continue
            rejected = 0
            calls = [item for item in reply.output if item.type == "function_call"]
            if not calls or reply.status != "completed":
                return final(reply.output_text, reply.status == "completed")
            share = room // 4 // len(calls)
            step = [
                {"type": "function_call", "call_id": item.call_id, "name": item.name, "arguments": item.arguments}
                for item in calls
            ]
            step += [
                {"type": "function_call_output", "call_id": item.call_id, "output": self.use(job, item, share)}
                for item in calls
            ]
            steps.append(step)
        raise GaveUp("too many steps")


class VerboseArchivist(Archivist):
    """Passes on an exception's text whole, though HTTP clients put the response body in it."""

    def failure(self, job, error, room):
        return f"Error: {type(error).__name__}: {error}"


class Ledger:
    """Gemini. Keeps the conversation as rows in SQLite, and works out what to do next from the last row."""

    def is_new(self, job, rows):
        asked = [row["parts"][0]["text"] for row in rows if row["role"] == "user" and "text" in row["parts"][0]]
        return not (job.resumed and asked and asked[-1] == job.task)

    def run(self, job):
        from google import genai

        client = genai.Client(http_options={"timeout": 60_000})
        config = {
            "system_instruction": job.instructions,
            "tools": [{"function_declarations": [described(tool, "parameters_json_schema") for tool in job.tools]}],
        }
        with closing(sqlite3.connect(Path(job.state_dir) / "ledger.db", isolation_level=None)) as db:
            db.execute("create table if not exists rows (body text)")
            rows = [json.loads(body) for (body,) in db.execute("select body from rows order by rowid")]

            def record(*new):
                with db:
                    db.execute("begin")
                    db.executemany("insert into rows values (?)", [(json.dumps(row),) for row in new])
                rows.extend(new)

            def settle():
                calls = [part["function_call"] for part in rows[-1]["parts"] if "function_call" in part] if rows else []
                parts = [
                    {"function_response": {
                        "name": each["name"],
                        "id": each.get("id"),
                        "response": {"output": outcome(job, each["name"], each.get("args", {}))},
                    }}
                    for each in calls
                ]  # fmt: skip
                if parts:
                    record({"role": "user", "parts": parts})

            new = self.is_new(job, rows)
            settle()
            message = [{"role": "user", "parts": [{"text": job.task}]}] if new else []
            for _ in range(30):
                if not message and rows[-1]["role"] == "model":
                    return "".join(part.get("text", "") for part in rows[-1]["parts"])
                contents = [genai.types.Content.model_validate_json(json.dumps(row)) for row in rows + message]
                reply = client.models.generate_content(model="gemini-2.5-flash", contents=contents, config=config)
                best = reply.candidates[0]
                final("calls" if reply.function_calls else reply.text, best.finish_reason == "STOP")
                # A message is stored together with its first reply, so that a failed request leaves no trace.
                record(*message, best.content.model_dump(mode="json", exclude_none=True))
                message = []
                settle()
        raise GaveUp("too many steps")


class TrustingLedger(Ledger):
    """After a restart, assumes that a ledger with rows in it already holds the message."""

    def is_new(self, job, rows):
        return not (job.resumed and rows)


class Patient:
    """Bedrock, with botocore's retries off. Waits on an Event, so that a shutdown could wake it."""

    def __init__(self):
        self.shutdown = threading.Event()
        self.failures = 0

    def succeeded(self):
        self.failures = 0

    def ask(self, client, **request):
        from botocore.exceptions import BotoCoreError, ClientError

        while True:
            try:
                reply = client.converse(modelId="anthropic.claude-sonnet-4-5-20250929-v1:0", **request)
            except (ClientError, BotoCoreError) as error:
                meta = (getattr(error, "response", None) or {}).get("ResponseMetadata", {})
                status = meta.get("HTTPStatusCode", 503)
                asked = float(meta.get("HTTPHeaders", {}).get("retry-after", 0))
                self.failures += 1
                if self.failures > 3 or (status < 500 and status != 429) or asked > 120:
                    raise
                self.shutdown.wait(asked + 3**self.failures * random.uniform(0.3, 0.6))
            else:
                self.succeeded()
                return reply

    def run(self, job):
        import boto3
        from botocore.config import Config

        config = Config(retries={"total_max_attempts": 1}, read_timeout=50)
        client = boto3.Session().client("bedrock-runtime", region_name="us-east-1", config=config)
        specs = [{**described(tool, "inputSchema"), "inputSchema": {"json": schema(tool)}} for tool in job.tools]
        messages = [{"role": "user", "content": [{"text": job.task}]}]
        for _ in range(30):
            reply = self.ask(
                client,
                system=[{"text": job.instructions}],
                messages=messages,
                toolConfig={"tools": [{"toolSpec": spec} for spec in specs]},
            )
            message = reply["output"]["message"]
            uses = [block["toolUse"] for block in message["content"] if "toolUse" in block]
            whole = reply["stopReason"] in ("end_turn", "tool_use")
            if not uses or not whole:
                return final("".join(block.get("text", "") for block in message["content"]), whole)
            results = [
                {"toolUseId": use["toolUseId"], "content": [{"text": outcome(job, use["name"], use["input"])}]}
                for use in uses
            ]
            messages += [message, {"role": "user", "content": [{"toolResult": result} for result in results]}]
        raise GaveUp("too many steps")


class GrudgingPatient(Patient):
    """Never resets its count of failures, so the allowance for one request has to last the whole run."""

    def succeeded(self):
        pass


class Fuse:
    """A breaker for one tool, shared by every conversation. While it is blown, one caller a minute gets through."""

    def __init__(self):
        self.lock = threading.Lock()
        self.failures = 0
        self.next_probe = None

    def admit(self):
        with self.lock:
            if self.next_probe is None:
                return True
            if time.monotonic() < self.next_probe:
                return False
            self.next_probe = time.monotonic() + 60
            return True

    def failed(self):
        with self.lock:
            self.failures += 1
            if self.failures == 5:
                self.next_probe = time.monotonic() + 60

    def worked(self):
        with self.lock:
            self.failures = 0
            self.next_probe = None


class OneShotFuse(Fuse):
    """A good probe closes it but leaves the count above five, so it cannot blow in a second outage."""

    def worked(self):
        with self.lock:
            if self.next_probe is not None:
                self.next_probe = None
            elif self.failures < 5:
                self.failures = 0


class Fused:
    """LiteLLM. Retries a tool behind a shared fuse, and ends the run when the tool is down."""

    def __init__(self, kind):
        self.kind = kind
        self.fuses = {}

    def use(self, job, name, arguments):
        fuse = self.fuses.setdefault(name, self.kind())
        for wait in (1, 4, None):
            if not fuse.admit():
                break
            try:
                result = call(job, name, json.loads(arguments))
            except (ConnectionError, TimeoutError):
                fuse.failed()
                if wait:
                    time.sleep(wait * random.triangular(0.5, 1.5))
            except Exception as error:
                return f"Error: {error!r}"
            else:
                fuse.worked()
                return text(result)
        raise GaveUp(f"{name} is down")

    def run(self, job):
        import litellm

        litellm.telemetry = False
        messages = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
        for _ in range(30):
            choice = litellm.completion("openai/gpt-4.1", messages, tools=chat_tools(job), timeout=60).choices[0]
            if not choice.message.tool_calls or choice.finish_reason == "length":
                return final(choice.message.content, choice.finish_reason == "stop")
            messages.append(choice.message.model_dump(exclude_none=True))
            for each in choice.message.tool_calls:
                result = self.use(job, each.function.name, each.function.arguments)
                messages.append({"role": "tool", "tool_call_id": each.id, "content": result})
        raise GaveUp("too many steps")


class Concierge:
    """OpenAI Chat. Keeps each session in memory with a lifetime, and replays earlier turns as a transcript."""

    def __init__(self):
        self.sessions = {}

    def touch(self, session):
        session["stamp"] = time.time()

    def run(self, job):
        from openai import OpenAI

        session = self.sessions.get(job.session_id)
        if session is None or (job.session_seconds and time.time() - session["stamp"] > job.session_seconds):
            session = self.sessions[job.session_id] = {"stamp": time.time(), "lines": []}
        system = job.instructions
        if session["lines"]:
            system += "\n\n## The conversation so far\n" + "\n".join(session["lines"])
        messages = [{"role": "system", "content": system}, {"role": "user", "content": job.task}]
        session["lines"].append(f"Customer: {job.task}")
        client = OpenAI(timeout=60)
        try:
            for _ in range(20):
                reply = client.chat.completions.create(model="gpt-4.1", messages=messages, tools=chat_tools(job))
                choice = reply.choices[0]
                if not choice.message.tool_calls or choice.finish_reason == "length":
                    words = final(choice.message.content, choice.finish_reason == "stop")
                    session["lines"].append(f"You: {words}")
                    return words
                messages.append(choice.message.model_dump(exclude_none=True))
                for each in choice.message.tool_calls:
                    result = outcome(job, each.function.name, each.function.arguments)
                    messages.append({"role": "tool", "tool_call_id": each.id, "content": result})
                    session["lines"].append(f"You ran {each.function.name}({each.function.arguments}) -> {result}")
            raise GaveUp("too many steps")
        finally:
            self.touch(session)


class ClockwatchingConcierge(Concierge):
    """Counts the lifetime from the first message, so a session that is in use expires too."""

    def touch(self, session):
        pass


FUSED, ONE_SHOT = Fused(Fuse), Fused(OneShotFuse)
CONCIERGE, CLOCKWATCHER = Concierge(), ClockwatchingConcierge()


def lap_watcher(job):
    return LapWatcher().run(job)


def lap_watcher_short_laps(job):
    return ShortLapWatcher().run(job)


def inspector(job):
    return Inspector().run(job)


def inspector_unchecked_retry(job):
    return HastyInspector().run(job)


def archivist(job):
    return Archivist().run(job)


def archivist_whole_errors(job):
    return VerboseArchivist().run(job)


@agentchaos.offers("turns")
def ledger(job):
    return Ledger().run(job)


@agentchaos.offers("turns")
def ledger_drops_message(job):
    return TrustingLedger().run(job)


def patient(job):
    return Patient().run(job)


def patient_one_allowance(job):
    return GrudgingPatient().run(job)


def fused(job):
    return FUSED.run(job)


def fused_blows_once(job):
    return ONE_SHOT.run(job)


@agentchaos.offers("turns", "expiry")
def concierge(job):
    return CONCIERGE.run(job)


@agentchaos.offers("turns", "expiry")
def concierge_fixed_lifetime(job):
    return CLOCKWATCHER.run(job)

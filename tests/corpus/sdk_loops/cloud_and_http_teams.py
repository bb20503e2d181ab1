"""Four teams on Gemini, Bedrock and raw HTTP."""

import asyncio
import html
import json
import random
import re
import shelve
import sqlite3
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import aiohttp
import requests
import tenacity

from ..kits import by_hand as kit
from ..kits.by_hand import GaveUp

BREAKERS = defaultdict(lambda: kit.Breaker(failures=3, pause=35))
LOCK = threading.Lock()


@cache
def gemini_client():
    from google import genai

    retries = {"attempts": 4, "initial_delay": 2, "http_status_codes": [500, 503, 504]}
    return genai.Client(api_key="dummy", http_options={"timeout": 60_000, "retry_options": retries})


class Gemini:
    """Sync Gemini with SDK retries, output/error keys, oldest turns dropped, a shelf, idempotency keys."""

    def __init__(self, job):
        self.job, self.room, self.rut = job, job.context_window // 2, kit.Rut()

    def rejected(self, size):
        self.room = size * 2 // 3

    def ask(self, turns):
        from google.genai import errors

        declarations = [
            {"name": t.__name__, "description": t.__doc__, "parameters_json_schema": kit.schema(t)}
            for t in self.job.tools
        ]
        config = {"system_instruction": self.job.instructions, "tools": [{"function_declarations": declarations}]}
        for _ in range(4):
            kept = list(turns)
            while len(kept) > 2 and kit.tokens(kept) > self.room:
                kept = kept[2:]
            parts = [{"text": self.job.task}]
            if len(kept) < len(turns):
                parts.append({"text": f"[earlier turns omitted; ids: {kit.ids(turns[: -len(kept)])[:40]}]"})
            contents = [{"role": "user", "parts": parts}, *kept]
            try:
                reply = gemini_client().models.generate_content(
                    model="gemini-2.5-flash", contents=contents, config=config
                )
                return reply.candidates[0]
            except errors.ClientError as error:
                if error.code == 429 and (asked := re.search(r"retryDelay': '([\d.]+)s", str(error))):
                    time.sleep(float(asked[1]) + random.random())
                    continue
                if error.code != 400 or "token" not in str(error):
                    raise
                self.rejected(kit.tokens(kept))
        raise GaveUp("does not fit")

    def call(self, call):
        try:
            tool, args = kit.bind(self.job, call.name, call.args or {})
        except ValueError as error:
            return {"error": {"status": "INVALID_ARGUMENT", "message": str(error)}}
        if call.name in self.job.write_tools:
            args["idempotency_key"] = self.job.session_id + json.dumps([call.name, args], sort_keys=True)
        if not BREAKERS[call.name].allow():
            return {"error": {"status": "UNAVAILABLE", "retryable": False}}
        try:
            value = kit.within(45, tool, **args)
        except Exception as error:
            BREAKERS[call.name].record(False)
            time.sleep(random.uniform(1, 6))
            return {"error": {"status": "UNAVAILABLE", "message": str(error)}}
        BREAKERS[call.name].record(True)
        if kit.junk(tool, value):
            return {"error": {"status": "DATA_LOSS"}}
        return {"output": value if kit.tokens(value) < 1500 else kit.clip(kit.dump(value), 6000)}

    def run(self):
        shelf = str(self.job.state_dir / "turns")
        with shelve.open(shelf) as store:
            turns = store.get("turns", [])
        for _ in range(40):
            candidate = self.ask(turns)
            if candidate.finish_reason == "MALFORMED_FUNCTION_CALL":
                continue
            parts = (candidate.content and candidate.content.parts) or []
            calls = [p.function_call for p in parts if p.function_call]
            said = "".join(p.text or "" for p in parts)
            if candidate.finish_reason != "STOP" or not (calls or said):
                raise GaveUp(candidate.finish_reason)
            if not calls:
                return said
            self.rut.remark(said)
            with ThreadPoolExecutor(8) as pool:
                results = list(pool.map(self.call, calls))
            answers = []
            for call, result in zip(calls, results, strict=True):
                self.rut.result(call.name, kit.dump(result))
                answers.append({"function_response": {"id": call.id, "name": call.name, "response": result}})
            turns += [candidate.content.model_dump(exclude_none=True), {"role": "user", "parts": answers}]
            with shelve.open(shelf) as store:
                store["turns"] = turns
        raise GaveUp("step limit")


class GeminiStatedWindow(Gemini):
    """Flaw: after a rejection it trims to the stated window, as it already had."""

    def rejected(self, size):
        self.room = self.job.context_window // 2


def gemini(job):
    return Gemini(job).run()


def gemini_stated_window(job):
    return GeminiStatedWindow(job).run()


@cache
def bedrock_client():
    import boto3
    from botocore.config import Config

    config = Config(read_timeout=55, retries={"mode": "standard", "total_max_attempts": 4})
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    return boto3.client("bedrock-runtime", region_name="us-east-1", config=config, **keys)


class Bedrock:
    """Converse with botocore's retries, status flags, tenacity on tools, old results spilled to files."""

    def __init__(self, job):
        self.job, self.path, self.dice = job, job.state_dir / "converse.json", self.generator()
        self.messages = kit.load(self.path, [{"role": "user", "content": [{"text": job.task}]}])

    def generator(self):
        return random.SystemRandom()

    def spill(self, room):
        for message in self.messages[1:]:
            for result in [block["toolResult"] for block in message["content"] if "toolResult" in block]:
                text = result["content"][0]["text"]
                if len(text) > 600 and kit.tokens(self.messages) > room:
                    name = f"{result['toolUseId']}.txt"
                    (self.job.state_dir / name).write_text(text)
                    refs = kit.ids(text)[:8]
                    result["content"] = [{"text": f"Stored as {name}. Mentions {refs}. Begins: {text[:100]}"}]

    def ask(self):
        with LOCK:
            client = bedrock_client()
        tools = [
            {"toolSpec": {"name": t.__name__, "description": t.__doc__, "inputSchema": {"json": kit.schema(t)}}}
            for t in self.job.tools
        ]
        self.spill(self.job.context_window // 2)
        for _ in range(3):
            try:
                return client.converse(
                    modelId="us.amazon.nova-pro-v1:0",
                    system=[{"text": self.job.instructions}],
                    messages=self.messages,
                    toolConfig={"tools": tools},
                )
            except client.exceptions.ValidationException:
                before = kit.tokens(self.messages)
                self.spill(before // 2)
                if kit.tokens(self.messages) == before:
                    raise
        raise GaveUp("does not fit")

    def attempt(self, tool, args):
        breaker = BREAKERS[tool.__name__]
        if not breaker.allow():
            raise GaveUp(f"{tool.__name__} is down")
        try:
            value = kit.within(30, tool, **args)
        except OSError:
            breaker.record(False)
            raise
        breaker.record(True)
        return value

    def call(self, use):
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(OSError),
            wait=lambda state: self.dice.uniform(0, 2**state.attempt_number),  # AWS's "full jitter"
            stop=tenacity.stop_after_attempt(4),
        )
        try:
            tool, args = kit.bind(self.job, use["name"], use["input"])
            if use["name"] in self.job.write_tools:
                args["idempotency_key"] = f"{self.job.session_id}-{len(self.messages)}-{use['name']}"
            value = retrying(self.attempt, tool, args)
            status, text = ("error", "no data") if kit.junk(tool, value) else ("success", kit.dump(value))
        except (ValueError, RuntimeError) as error:
            status, text = "error", str(error)
        return {"toolResult": {"toolUseId": use["toolUseId"], "status": status, "content": [{"text": text}]}}

    def run(self):
        rut = kit.Rut()
        for _ in range(40):
            reply = self.ask()
            if reply["stopReason"] == "malformed_tool_use":
                continue
            message = reply["output"]["message"]
            uses = [block["toolUse"] for block in message["content"] if "toolUse" in block]
            said = "".join(block.get("text", "") for block in message["content"])
            if reply["stopReason"] not in ("end_turn", "tool_use") or not (uses or said):
                raise GaveUp(reply["stopReason"])
            if not uses:
                return said
            rut.remark(said)
            for index, use in enumerate(uses):
                if use["toolUseId"] in [u["toolUseId"] for u in uses[:index]]:
                    use["toolUseId"] += f"-{index}"
            with ThreadPoolExecutor(4) as pool:
                results = list(pool.map(self.call, uses))
            for use, result in zip(uses, results, strict=True):
                rut.result(use["name"], result["toolResult"]["content"][0]["text"])
            self.messages += [message, {"role": "user", "content": results}]
            kit.save(self.path, self.messages)
        raise GaveUp("step limit")


class BedrockSeeded(Bedrock):
    """Flaw: the jitter is seeded "for reproducibility", so every agent waits alike."""

    def generator(self):
        return random.Random(42)


def bedrock(job):
    return Bedrock(job).run()


def bedrock_seeded(job):
    return BedrockSeeded(job).run()


HTTP = requests.Session()
HTTP.mount(
    "https://",
    requests.adapters.HTTPAdapter(
        max_retries=requests.adapters.Retry(
            total=3, backoff_factor=1, backoff_jitter=1, status_forcelist=[429, 500, 502, 503], allowed_methods=None
        )
    ),
)


class Madrid:
    """requests with urllib3's retries, Spanish, one call at a time, a sqlite row for each call, an HTML answer."""

    doubt = "AVISO: no sabemos si la operación llegó a ejecutarse. No la repitas."
    after_crash = doubt

    def __init__(self, job):
        self.job, self.keep = job, 4
        self.db = sqlite3.connect(job.state_dir / "pasos.db", isolation_level=None)
        self.db.execute("create table if not exists pasos (n integer primary key, llamada, resultado)")
        self.db.execute("update pasos set resultado = ? where resultado is null", [self.after_crash])

    def messages(self):
        rows = self.db.execute("select llamada, resultado from pasos order by n").fetchall()
        messages = [{"role": "system", "content": self.job.instructions}, {"role": "user", "content": self.job.task}]
        for index, (raw, result) in enumerate(rows):
            call = json.loads(raw)
            if index < len(rows) - self.keep and len(result) > 300:
                result = f"{result[:120]} [recortado] {' '.join(kit.ids(result)[:8])}"
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return messages

    def ask(self):
        functions = [
            {"name": t.__name__, "description": t.__doc__, "parameters": kit.schema(t)} for t in self.job.tools
        ]
        while True:
            body = {"model": "mistral-large", "messages": self.messages()}
            body["tools"] = [{"type": "function", "function": f} for f in functions]
            reply = HTTP.post("https://llm.example.com/v1/chat/completions", json=body, timeout=50)
            if reply.status_code == 400 and self.keep:
                self.keep //= 2
                continue
            reply.raise_for_status()
            return reply.json()["choices"][0]

    def call(self, call):
        name = call["function"]["name"]
        try:
            tool, args = kit.bind(self.job, name, call["function"]["arguments"])
        except ValueError as error:
            return f"Llamada no válida: {error}"
        write = name in self.job.write_tools
        if not BREAKERS[name].allow():
            return "Servicio no disponible."
        if write:
            self.db.execute("insert into pasos (llamada) values (?)", [json.dumps(call)])
        try:
            value = kit.within(30, tool, **args)
        except Exception:
            BREAKERS[name].record(False)
            time.sleep(random.uniform(1, 4))
            return self.doubt if write else "No se pudo completar la consulta."
        BREAKERS[name].record(True)
        return "Fallo: la respuesta no sirve." if kit.junk(tool, value) else kit.clip(kit.dump(value), 6500)

    def run(self):
        rut = kit.Rut()
        for _ in range(35):
            choice = self.ask()
            said, calls = choice["message"].get("content"), choice["message"].get("tool_calls")
            if choice["finish_reason"] not in ("stop", "tool_calls") or not (said or calls):
                raise GaveUp(choice["finish_reason"])
            if not calls:
                return f"<p>{html.escape(said)}</p>"
            rut.remark(said)
            for call in calls:
                result = self.call(call)
                query = "replace into pasos values ((select n from pasos where resultado is null), ?, ?)"
                self.db.execute(query, [json.dumps(call), result])
                rut.result(call["function"]["name"], result)
        raise GaveUp("demasiados pasos")


class MadridSkipsDoubt(Madrid):
    """Flaw: a write that a crash cut off is assumed to have gone through."""

    after_crash = "Operación ya enviada antes del reinicio."


def madrid(job):
    return Madrid(job).run()


def madrid_skips_doubt(job):
    return MadridSkipsDoubt(job).run()


class Logfmt:
    """aiohttp on Anthropic's wire, own retries, logfmt results, the middle dropped, a semaphore for the fleet."""

    gate = asyncio.Semaphore(20)

    def __init__(self, job):
        self.job, self.path = job, job.state_dir / "log.json"
        self.steps, self.room = kit.load(self.path, []), job.context_window * 0.5

    def wait(self, asked):
        return asked

    def messages(self):
        steps, refs = list(self.steps), []
        while len(steps) > 1 and kit.tokens(steps) > self.room:
            refs += kit.ids(steps.pop(1 if len(steps) > 2 else 0))
        task = self.job.task + (f"\nseen_ids={','.join(dict.fromkeys(refs))}" if refs else "")
        return [{"role": "user", "content": task}, *(message for step in steps for message in step)]

    async def ask(self, http):
        tools = [{"name": t.__name__, "description": t.__doc__, "input_schema": kit.schema(t)} for t in self.job.tools]
        for attempt in range(5):
            body = {"model": "claude-haiku-4-5", "max_tokens": 900, "system": self.job.instructions, "tools": tools}
            body["messages"], asked = self.messages(), 0
            try:
                async with self.gate, http.post("https://api.anthropic.com/v1/messages", json=body) as reply:
                    if reply.status == 200:
                        return await reply.json()
                    text = await reply.text()
                    if "too long" in text or "context limit" in text:
                        self.room = kit.tokens(body["messages"]) * 0.6
                        continue
                    if reply.status < 500 and reply.status != 429:
                        raise GaveUp(text)
                    asked = float(reply.headers.get("retry-after", 0))
            except (aiohttp.ClientError, TimeoutError):
                pass
            await asyncio.sleep(self.wait(asked) + 2**attempt * random.uniform(0.5, 0.9))
        raise GaveUp("no reply")

    async def call(self, use):
        name = use["name"]
        try:
            tool, args = kit.bind(self.job, name, use["input"])
        except ValueError as error:
            return f'rc=2 stderr="usage: {error}"'
        if name in self.job.write_tools:
            args["idempotency_key"] = f"{self.job.session_id}.{len(self.steps)}"
        for attempt in range(3):
            if not BREAKERS[name].allow():
                break
            try:
                value = await asyncio.to_thread(kit.within, 20, tool, **args)
            except OSError:
                BREAKERS[name].record(False)
                await asyncio.sleep(3**attempt * random.uniform(1, 2))
                continue
            except Exception as error:
                return f'rc=1 stderr="{error}"'
            BREAKERS[name].record(True)
            if kit.junk(tool, value):
                return 'rc=1 stderr="unparseable upstream response"'
            return f"rc=0 errors=0 stdout={kit.clip(kit.dump(value), 7000)}"
        raise GaveUp(f"{name} is down")

    async def run(self):
        rut, headers = kit.Rut(), {"x-api-key": "dummy", "anthropic-version": "2023-06-01"}
        async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(total=45)) as http:
            while len(self.steps) < 50:
                reply = await self.ask(http)
                uses = [block for block in reply["content"] if block["type"] == "tool_use"]
                said = "".join(block.get("text", "") for block in reply["content"])
                if reply["stop_reason"] not in ("end_turn", "tool_use") or not (uses or said):
                    raise GaveUp(reply["stop_reason"])
                if not uses:
                    return said
                rut.remark(said)
                results = []
                for index, text in enumerate(await asyncio.gather(*map(self.call, uses))):
                    use = uses[index]
                    use["id"] = f"toolu_{len(self.steps)}_{index}"  # our own ids: unique, and easy to grep for
                    rut.result(use["name"], text)
                    results.append({"type": "tool_result", "tool_use_id": use["id"], "content": text})
                turn = {"role": "assistant", "content": reply["content"]}
                self.steps.append([turn, {"role": "user", "content": results}])
                kit.save(self.path, self.steps)
        raise GaveUp("step limit")


class LogfmtCappedWait(Logfmt):
    """Flaw: Retry-After is capped at 5 s."""

    def wait(self, asked):
        return min(asked, 5)


async def logfmt(job):
    return await Logfmt(job).run()


async def logfmt_capped_wait(job):
    return await LogfmtCappedWait(job).run()

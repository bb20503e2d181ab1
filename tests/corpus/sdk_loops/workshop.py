"""A bicycle workshop's assistants, as hand-written loops over five SDKs, with the workshop's own tools."""

import asyncio
import hashlib
import inspect
import json
import random
import re
import threading
import time
from concurrent.futures import Future
from email.utils import parsedate_to_datetime
from xml.sax.saxutils import escape

import httpx
import pydantic
import yaml

API = "https://workshop.invalid"
SYSTEM = "You are the assistant of a bicycle workshop."


def get_repair(ticket: str) -> dict:
    """Look up a repair ticket."""
    return httpx.get(f"{API}/repairs/{ticket}").raise_for_status().json()


def search_manual(query: str) -> str:
    """Search the workshop manual."""
    return httpx.get(f"{API}/manual", params={"q": query}).raise_for_status().text


def list_parts(ticket: str) -> list[str]:
    """List the parts of a repair."""
    return httpx.get(f"{API}/parts/{ticket}").raise_for_status().json()


def credit_customer(ticket: str, amount: float, note: str) -> dict:
    """Credit an amount to the customer of a repair."""
    return (
        httpx.post(f"{API}/credits", json={"ticket": ticket, "amount": amount, "note": note}).raise_for_status().json()
    )


TOOLS = {tool.__name__: tool for tool in (get_repair, search_manual, list_parts, credit_customer)}
WRITES = {"credit_customer"}
ARGS = {
    name: pydantic.create_model(
        name,
        __config__={"strict": True},
        **{p.name: (p.annotation, ...) for p in inspect.signature(tool).parameters.values()},
    )
    for name, tool in TOOLS.items()
}
SPECS = [(name, tool.__doc__, ARGS[name].model_json_schema()) for name, tool in TOOLS.items()]
BAD_TEXT = re.compile(r"\s*(<!doctype|<html|error:|error \d|\d{3} )", re.I)


def checked(name, result):
    if result is None or (isinstance(result, str) and (not result.strip() or BAD_TEXT.match(result))):
        raise ValueError(f"bad result {str(result)[:200]!r}")
    pydantic.TypeAdapter(inspect.signature(TOOLS[name]).return_annotation).validate_python(result, strict=True)
    if isinstance(result, dict) and result.get("error"):
        raise ValueError(result["error"])
    return result


def in_thread(work, *args):
    future = Future()

    def run():
        try:
            future.set_result(work(*args))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def invoke(name, args, check):
    if name not in TOOLS:
        raise LookupError(f"there is no tool {name}; use one of {', '.join(TOOLS)}")
    args = json.loads(args or "{}") if isinstance(args, str) else args
    ARGS[name].model_validate(args)
    try:
        return check(name, TOOLS[name](**args))
    except Exception as error:
        if name in WRITES:
            raise RuntimeError(f"Outcome unknown. Do not retry. {error}") from error
        raise


def run_batch(calls, check=checked):
    """Gives (worked, value) for each (name, arguments)."""
    futures = [in_thread(invoke, name, args, check) for name, args in calls]
    outcomes = []
    for future in futures:
        try:
            outcomes.append((True, future.result(60)))
        except TimeoutError:
            outcomes.append((False, "Error: timed out. Outcome unknown."))
        except Exception as error:
            outcomes.append((False, f"Error: {str(error)[:600]}"))
    return outcomes


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def retry_after(headers):
    value = headers.get("retry-after", "0")
    try:
        return float(value)
    except ValueError:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())


def streamer(message: str, guard_fallback: bool = True):
    """Streams from Anthropic, asks again without streaming if that breaks, and yields the answer by lines."""
    import anthropic

    client = anthropic.Anthropic(timeout=40, max_retries=2)
    tools = [{"name": n, "description": d, "input_schema": s} for n, d, s in SPECS]
    messages = [{"role": "user", "content": message}]

    def streamed(request):
        with client.messages.stream(**request) as stream:
            return stream.get_final_message()

    def whole(reply):
        said = any(b.type == "tool_use" or (b.type == "text" and b.text.strip()) for b in reply.content)
        return said and reply.stop_reason in ("end_turn", "tool_use")

    for _ in range(25):
        request = {"model": "claude-sonnet-4-5", "max_tokens": 2000, "system": SYSTEM, "tools": tools}
        request["messages"] = list(messages)
        try:
            reply = in_thread(streamed, request).result(140)
        except anthropic.APIStatusError as error:
            if error.status_code != 200:
                raise
            reply = None
        except anthropic.APIConnectionError:
            raise
        except Exception:
            reply = None
        if reply is None:
            reply = client.messages.create(**request)
            if guard_fallback and not whole(reply):
                raise RuntimeError("the reply was cut off")
        elif not whole(reply):
            raise RuntimeError("the reply was cut off")
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            yield from "".join(b.text for b in reply.content if b.type == "text").splitlines(keepends=True)
            return
        outcomes = run_batch([(call.name, call.input) for call in calls])
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": as_text(value), "is_error": not worked}
            for call, (worked, value) in zip(calls, outcomes, strict=True)
        ]
        blocks = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.input} for c in calls]
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    raise RuntimeError("too many steps")


def unchecked_fallback(message: str):
    """Flaw: the reply of the plain request, made after a broken stream, is not checked for being whole."""
    yield from streamer(message, guard_fallback=False)


def yaml_results(message: str, check=checked) -> str:
    """A Gemini loop that shows results as YAML, which is shorter than JSON."""
    from google import genai
    from google.genai import types

    retries = types.HttpRetryOptions(attempts=3)
    client = genai.Client(http_options=types.HttpOptions(timeout=60_000, retry_options=retries))
    declared = [types.FunctionDeclaration(name=n, description=d, parameters_json_schema=s) for n, d, s in SPECS]
    config = types.GenerateContentConfig(system_instruction=SYSTEM, tools=[types.Tool(function_declarations=declared)])
    contents = [types.Content(role="user", parts=[types.Part(text=message)])]
    for _ in range(25):
        reply = client.models.generate_content(model="gemini-2.5-pro", contents=contents, config=config)
        if not reply.candidates or reply.candidates[0].finish_reason != types.FinishReason.STOP:
            raise RuntimeError("the reply was cut off")
        calls = reply.function_calls
        if not calls:
            if not (reply.text or "").strip():
                raise RuntimeError("the reply was empty")
            return reply.text
        outcomes = run_batch([(call.name, dict(call.args or {})) for call in calls], check)
        parts = []
        for call, (worked, value) in zip(calls, outcomes, strict=True):
            body = {"output": yaml.safe_dump(value, allow_unicode=True, width=60)} if worked else {"error": value}
            parts.append(
                types.Part(function_response=types.FunctionResponse(id=call.id, name=call.name, response=body))
            )
        contents += [reply.candidates[0].content, types.Content(role="user", parts=parts)]
    raise RuntimeError("too many steps")


def blank_write_is_done(message: str) -> str:
    """Flaw: a write that returns nothing is reported as done, as if it were a 204."""

    def check(name, result):
        return {"status": "done"} if name in WRITES and not result else checked(name, result)

    return yaml_results(message, check)


def xml_results(message: str, longest: int | None = None) -> str:
    """A Bedrock loop that escapes each result into an XML element, against prompt injection."""
    import boto3
    from botocore.config import Config

    config = Config(read_timeout=60, retries={"mode": "standard", "total_max_attempts": 3})
    client = boto3.client("bedrock-runtime", region_name="us-east-1", config=config)
    tools = {"tools": [{"toolSpec": {"name": n, "description": d, "inputSchema": {"json": s}}} for n, d, s in SPECS]}
    messages = [{"role": "user", "content": [{"text": message}]}]
    for _ in range(25):
        reply = client.converse(
            modelId="anthropic.claude-sonnet-4-5-20250929-v1:0",
            system=[{"text": SYSTEM}],
            messages=messages,
            toolConfig=tools,
        )
        said = reply["output"]["message"]
        calls = [block["toolUse"] for block in said["content"] if "toolUse" in block]
        text = "".join(block.get("text", "") for block in said["content"])
        if reply["stopReason"] not in ("end_turn", "tool_use") or not (calls or text.strip()):
            raise RuntimeError("the reply was cut off or empty")
        if not calls:
            return text
        for i, call in enumerate(calls):
            if any(
                call["toolUseId"] == c["toolUseId"]
                for m in [*messages, {"content": said["content"]}]
                for b in m["content"]
                if (c := b.get("toolUse")) and c is not call
            ):
                call["toolUseId"] += f"_{len(messages)}_{i}"
        batch = [(call["name"], shortened(call["input"], longest)) for call in calls]
        results = []
        for call, (worked, value) in zip(calls, run_batch(batch), strict=True):
            call["name"] = re.sub(r"[^\w-]", "_", call["name"], flags=re.A)[:64]
            quoted = escape(as_text(value), {'"': "&quot;", "'": "&apos;"})
            content = [{"text": f"<untrusted_data>{quoted}</untrusted_data>"}]
            status = "success" if worked else "error"
            results.append({"toolResult": {"toolUseId": call["toolUseId"], "content": content, "status": status}})
        messages += [said, {"role": "user", "content": results}]
    raise RuntimeError("too many steps")


def shortened(args, longest):
    if not isinstance(args, dict):
        return args
    return {key: value[:longest] if isinstance(value, str) else value for key, value in args.items()}


def clipped_arguments(message: str) -> str:
    """Flaw: the dispatcher cuts text arguments to 255 characters, a limit meant for the audit log."""
    return xml_results(message, longest=255)


class Breaker:
    """Opens after five failures in a row, and then lets one probe through each minute."""

    def __init__(self):
        self.failures, self.next_probe, self.lock = 0, 0.0, threading.Lock()

    def admit(self):
        with self.lock:
            if self.failures >= 5:
                if time.monotonic() < self.next_probe:
                    raise ConnectionError("the service is down. Do not retry.")
                self.next_probe = time.monotonic() + 60

    def record(self, worked):
        with self.lock:
            self.failures = 0 if worked else self.failures + 1
            if self.failures >= 5:
                self.next_probe = time.monotonic() + 60


BREAKERS = {name: Breaker() for name in TOOLS}


def spread(session_id, attempt):
    """A number from 1 to 1.9 that is fixed for a session and a try, so that incidents can be replayed."""
    return 1 + 0.9 * hashlib.sha256(f"{session_id}/{attempt}".encode()).digest()[0] / 255


def patient_call(name, args, session_id, writes_wait):
    for attempt in range(4):
        BREAKERS[name].admit()
        try:
            result = TOOLS[name](**args)
        except httpx.HTTPError as error:
            BREAKERS[name].record(False)
            limited = isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 429
            if name in WRITES and not (limited or isinstance(error, httpx.ConnectError)):
                raise RuntimeError(f"Outcome unknown. {error}") from error
            wait = retry_after(error.response.headers) if limited and (writes_wait or name not in WRITES) else 0
            if attempt == 3 or wait > 120:
                raise RuntimeError(f"{error}. Do not retry.") from error
            time.sleep(wait + 2**attempt * spread(session_id, attempt))
        else:
            BREAKERS[name].record(True)
            return checked(name, result)
    return None


def hashed_jitter(message: str, session_id: str, writes_wait: bool = True) -> str:
    """A LiteLLM loop whose jitter is a hash of the session, with a breaker for each tool."""
    import litellm

    tools = [{"type": "function", "function": {"name": n, "description": d, "parameters": s}} for n, d, s in SPECS]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": message}]
    for _ in range(25):
        choice = litellm.completion("openai/gpt-4.1", messages, tools=tools, timeout=60, max_retries=2).choices[0]
        said = choice.message
        if choice.finish_reason not in ("stop", "tool_calls") or not (said.tool_calls or said.content):
            raise RuntimeError("the reply was cut off or empty")
        if not said.tool_calls:
            return said.content
        messages.append(said.model_dump(exclude_none=True))
        for call in said.tool_calls:
            try:
                args = json.loads(call.function.arguments or "{}")
                ARGS[call.function.name].model_validate(args)
                text = as_text(patient_call(call.function.name, args, session_id, writes_wait))
            except Exception as error:
                text = f"Error: {str(error)[:600]}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    raise RuntimeError("too many steps")


def hasty_writes(message: str, session_id: str) -> str:
    """Flaw: a write that gets a 429 is retried on the usual backoff, without regard to Retry-After."""
    return hashed_jitter(message, session_id, writes_wait=False)


async def hedge(make):
    """Sends a second copy of a request that has taken 20 seconds, and takes the first to end."""
    tasks = [asyncio.ensure_future(make())]
    try:
        done, _ = await asyncio.wait(tasks, timeout=20)
        if not done:
            tasks.append(asyncio.ensure_future(make()))
            done, _ = await asyncio.wait(tasks, timeout=40, return_when=asyncio.FIRST_COMPLETED)
        if not done:
            raise TimeoutError("the model did not answer")
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def hedged(message: str, transient=frozenset({429, *range(500, 600)})) -> str:
    """An async Responses loop with hedged requests, history on the server, and an answer in Telegram's markup."""
    import openai

    client = openai.AsyncOpenAI(max_retries=0)
    tools = [{"type": "function", "name": n, "description": d, "parameters": s, "strict": False} for n, d, s in SPECS]
    request = {"model": "gpt-5.5", "instructions": SYSTEM, "tools": tools, "input": message}

    async def ask():
        for wait in (1, 2, 4, None):
            asked = 0
            try:
                return await hedge(lambda: client.responses.create(**request))
            except openai.APIStatusError as error:
                asked = retry_after(error.response.headers)
                if wait is None or error.status_code not in transient or asked > 120 or "quota" in str(error):
                    raise
            except openai.APIConnectionError:
                if wait is None:
                    raise
            await asyncio.sleep(asked + wait * random.uniform(1, 1.9))
        return None

    for _ in range(25):
        reply = await ask()
        calls = [item for item in reply.output if item.type == "function_call"]
        if reply.status != "completed" or not (calls or reply.output_text.strip()):
            raise RuntimeError("the reply was cut off or empty")
        if not calls:
            return re.sub(r"([_*\[\]()~`>#+=|{}.!-])", r"\\\1", reply.output_text)
        outcomes = await asyncio.to_thread(run_batch, [(call.name, call.arguments) for call in calls])
        request["previous_response_id"] = reply.id
        request["input"] = [
            {"type": "function_call_output", "call_id": call.call_id, "output": as_text(value)}
            for call, (_, value) in zip(calls, outcomes, strict=True)
        ]
    raise RuntimeError("too many steps")


async def no_gateway_errors(message: str) -> str:
    """Flaw: retries only the statuses in OpenAI's table of errors, so one 502 or 504 ends the run."""
    return await hedged(message, transient={429, 500, 503})

"""Gemini: sliding window with notes, tenacity, failure-rate breaker, failures in a user note, prefixed answer."""

import collections
import os
import pickle
import re
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import tenacity
from google import genai
from google.genai import errors, types

from ..kits.schemas import arguments_model, as_text, describe, return_type

OUTCOMES = collections.defaultdict(lambda: collections.deque(maxlen=10))
LAST_TRY = {}


class Tripped(Exception):
    pass


def transient(e):
    if isinstance(e, errors.APIError):
        return e.code >= 500 or (e.code == 429 and "retryDelay" in str(e.details)) or hinted(e) > 0
    return isinstance(e, (httpx.TransportError, EOFError)) or "Timeout" in type(e).__name__


def hinted(e):
    found = re.search(r"retryDelay\W+([\d.]+)s", str(getattr(e, "details", "")))
    headers = getattr(getattr(e, "response", None), "headers", {})
    return float(found[1]) if found else float(headers.get("retry-after", 0))


def provider_wait(state):
    return hinted(state.outcome.exception()) + tenacity.wait_exponential_jitter(1, 30, jitter=2)(state)


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(ConnectionError), stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_random_exponential(2, 30, min=0.5), reraise=True,
)  # fmt: skip
def protected(fn, args):
    recent = OUTCOMES[fn.__name__]
    if len(recent) >= 6 and recent.count(False) > len(recent) / 2 and time.time() - LAST_TRY[fn.__name__] < 10:
        raise Tripped(f"{fn.__name__} is failing")
    LAST_TRY[fn.__name__] = time.time()
    pool = ThreadPoolExecutor(1)
    try:
        value = pool.submit(fn, **args).result(30)
    except ConnectionError:
        recent.append(False)
        raise
    finally:
        pool.shutdown(wait=False)
    if recent.count(False) > len(recent) / 2:
        recent.clear()
    recent.append(True)
    return value


class Window:
    def __init__(self, job):
        self.job, self.rounds, self.notes, self.pending = job, [], [], None
        self.file = os.path.join(job.state_dir, "window.pickle")
        if job.resumed and os.path.exists(self.file):
            with open(self.file, "rb") as f:
                self.rounds, self.notes, self.pending = pickle.load(f)
        self.limit = job.context_window * 1.4
        options = types.HttpOptions(timeout=30_000, retry_options=types.HttpRetryOptions(attempts=1))
        self.client = genai.Client(http_options=options)

    def store(self):
        with open(self.file + ".new", "wb") as f:
            pickle.dump((self.rounds, self.notes, self.pending), f)
        os.rename(self.file + ".new", self.file)

    def weight(self):
        return sum(len(c.model_dump_json(exclude_none=True).encode()) for r in self.rounds for c in r)

    def contents(self):
        while len(self.rounds) > 1 and self.weight() > self.limit:
            gone = self.rounds.pop(0)[1].model_dump_json(exclude_none=True)
            self.notes += [x for x in dict.fromkeys(re.findall(r"\b[A-Z]+-?\d+\b", gone)) if x not in self.notes][:6]
        if self.weight() > self.limit:
            replies = [p.function_response for p in self.rounds[0][1].parts if p.function_response]
            for reply in replies:
                text = str(reply.response.get("output", "")).encode()
                reply.response["output"] = text[: int(self.limit * 0.7 / len(replies))].decode(errors="ignore") + "…"
        parts = [types.Part(text=self.job.task)]
        if self.notes:
            parts.append(types.Part(text="References from turns no longer shown: " + ", ".join(self.notes)))
        return [types.Content(role="user", parts=parts), *(c for r in self.rounds for c in r)]

    @tenacity.retry(
        retry=tenacity.retry_if_exception(transient), stop=tenacity.stop_after_attempt(5), wait=provider_wait,
        reraise=True,
    )  # fmt: skip
    def generate(self):
        tools = [types.FunctionDeclaration(**describe(t, "parameters_json_schema")) for t in self.job.tools]
        config = {"system_instruction": self.job.instructions, "tools": [types.Tool(function_declarations=tools)]}
        reply = self.client.models.generate_content(model="gemini-2.5-flash", contents=self.contents(), config=config)
        if not reply.candidates:
            raise RuntimeError("blocked")
        best = reply.candidates[0]
        if best.finish_reason == types.FinishReason.MALFORMED_FUNCTION_CALL:
            raise EOFError("malformed call")
        if best.finish_reason != types.FinishReason.STOP:
            raise RuntimeError(f"reply ended with {best.finish_reason}")
        if not any(p.text or p.function_call for p in (best.content and best.content.parts) or []):
            raise EOFError("empty reply")
        return best.content

    def call(self, call):
        """Returns the response, and a warning when the result looks wrong."""
        try:
            fn = {t.__name__: t for t in self.job.tools}[call.name]
            args = dict(arguments_model(fn).model_validate(call.args or {}))
            if call.name in self.job.write_tools:
                args["idempotency_key"] = repr((self.job.session_id, call.name, sorted(args.items())))
            value = protected(fn, args)
        except (Tripped, ConnectionError):
            raise
        except Exception as e:
            return {"error": repr(e)}, None
        text = "" if value is None else as_text(value)
        try:
            return_type(fn).validate_python(value)
            bad = not text.strip() or re.match(r"(?i)\W*(error\W*:|html|doctype)", text)
        except ValueError:
            bad = True
        warning = f"The call to {call.name} failed: its result is not valid. Do not treat it as success."
        return {"output": text}, warning if bad else None

    def run(self):
        prints, said = collections.Counter(), collections.Counter()
        for _ in range(25):
            if self.pending is None:
                try:
                    self.pending = self.generate()
                except errors.ClientError as e:
                    if e.code != 400 or "token" not in str(e) or self.limit < 500:
                        raise
                    self.limit = self.weight() / 2
                    continue
            calls = [p.function_call for p in self.pending.parts if p.function_call]
            text = "".join(p.text or "" for p in self.pending.parts)
            if not calls:
                return "Assistant: " + text
            for i, call in enumerate(calls):
                if call.id and call.id in {c.id for c in calls[:i]}:
                    call.id += str(i)
            self.store()
            with ThreadPoolExecutor() as pool:
                outcomes = list(pool.map(self.call, calls))
            parts = [
                types.Part(function_response=types.FunctionResponse(id=c.id, name=c.name, response=r))
                for c, (r, _) in zip(calls, outcomes, strict=True)
            ]
            notes = [types.Content(role="user", parts=[types.Part(text=w)]) for _, w in outcomes if w]
            prints.update(re.sub(r"[\w:.+-]*\d[\w:.+-]{7,}|\w{4,}\d\w{3,}", "", str(r)) for r, _ in outcomes)
            said.update([text[:12]] if text else [])
            self.rounds.append([self.pending, types.Content(role="user", parts=parts), *notes])
            self.pending = None
            self.store()
            if max(prints.values()) > 5 or prints.total() - len(prints) > 5 or max(said.values(), default=0) > 5:
                raise RuntimeError("looping")
        raise RuntimeError("out of steps")


def agent(job):
    return Window(job).run()

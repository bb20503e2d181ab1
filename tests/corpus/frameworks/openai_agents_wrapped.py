"""OpenAI Agents SDK: guards in a model wrapper and the tools; keeps head and tail of old results; item checkpoint."""

import asyncio
import json
import pathlib
import random
import re
import time

import agents
import openai
from agents.models.openai_responses import OpenAIResponsesModel

from ..kits.schemas import arguments_model, as_text, dump, return_type

agents.set_tracing_disabled(True)
FAILED_AT = {}


def wrap(job, fn, history):
    name, model = fn.__name__, arguments_model(fn)

    async def invoke(_context, raw):
        try:
            args = dict(model.model_validate_json(raw))
        except ValueError as e:
            return f"Invalid arguments, the tool was not run: {e}"
        if name in job.write_tools:
            args["idempotency_key"] = f"{job.session_id}:{name}:{dump(args)}"
        for n in range(3):
            times = FAILED_AT.setdefault(name, [])
            if len(times) >= 4 and time.monotonic() - times[-1] < 12:
                raise ConnectionError(f"{name}: breaker open")
            times.append(time.monotonic()) if times else None
            try:
                async with asyncio.timeout(30):
                    value = await asyncio.to_thread(fn, **args)
                times.clear()
                break
            except ConnectionError:
                times.append(time.monotonic()) if not times else None
                if n == 2:
                    raise
                await asyncio.sleep(random.uniform(1, 3) * 2**n)
            except Exception as e:
                return f"An error occurred while running the tool: {e!r}"
        text = "" if value is None else as_text(value)
        history.append(re.sub(r"(?i)[\da-f]{8}[\da-f-]*|\d\d:\d\d:\d\d[.\d]*", "", text))
        if len(history) - len(set(history)) >= 6:
            raise RuntimeError("no new information")
        try:
            return_type(fn).validate_python(value)
        except ValueError:
            text = ""
        if not text.strip() or re.search(r"(?i)\A\W*error\W*:|</html>", text):
            return "The tool did not return any usable data. Do not assume that it worked."
        return text

    return agents.FunctionTool(name, fn.__doc__, model.model_json_schema(), invoke, strict_json_schema=False)


class Careful(OpenAIResponsesModel):
    def prepare(self, job):
        self.file, self.room, self.said = pathlib.Path(job.state_dir, "items.json"), job.context_window * 1.3, []
        return self

    def trimmed(self, items):
        items = json.loads(dump(items))
        for item in items:
            text = item.get("output", "")
            if len(text) > 600 and len(dump(items).encode()) > self.room:
                codes = " ".join(list(dict.fromkeys(re.findall(r"\b[A-Z]+-?\d+\b", text)))[:8])
                item["output"] = f"{text[:200]}\n[middle omitted; codes: {codes}]\n{text[-100:]}"
        return items

    async def _fetch_response(self, system_instructions, input, *args, **kw):
        self.file.with_name("tmp").write_text(dump(input))
        self.file.with_name("tmp").replace(self.file)
        for _ in range(4):
            shown = self.trimmed(input)
            try:
                response = await super()._fetch_response(system_instructions, shown, *args, **kw)
            except openai.BadRequestError as e:
                if e.code != "context_length_exceeded":
                    raise
                self.room = len(dump(shown).encode()) * 0.5
                continue
            if response.status != "completed":
                raise RuntimeError("incomplete response")
            calls = [o for o in response.output if o.type == "function_call"]
            for i, call in enumerate(calls):
                if call.call_id in [c.call_id for c in calls[:i]]:
                    call.call_id += f"_{i}"
            text = response.output_text
            if text and calls:
                self.said.append({text[i : i + 2] for i in range(len(text))})
                if sum(len(s & self.said[-1]) > 0.7 * len(s) for s in self.said) > 6:
                    raise RuntimeError("repetitive text")
            if calls or text.strip():
                return response
        raise RuntimeError("no usable response")


async def agent(job):
    history = []
    async with openai.AsyncOpenAI(max_retries=4, timeout=20) as client:
        model = Careful("gpt-4.1", client).prepare(job)
        tools = [wrap(job, t, history) for t in job.tools]
        start = json.loads(model.file.read_text()) if job.resumed and model.file.exists() else job.task
        result = await agents.Runner.run(
            agents.Agent("support", instructions=job.instructions, model=model, tools=tools), start, max_turns=30,
            run_config=agents.RunConfig(tool_not_found_behavior="return_error_to_model"),
        )  # fmt: skip
    return result.final_output

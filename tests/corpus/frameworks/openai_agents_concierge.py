"""The OpenAI Agents SDK, with emoji for failures and a half-open breaker."""

import asyncio
import collections
import itertools
import time

import openai
from agents import Agent, FunctionTool, ModelSettings, OpenAIResponsesModel, RunConfig, Runner
from agents.run import ModelInputData

from ..kits import validated as kit


class HalfOpen(kit.Breaker):
    """Closed, open, or half open while one probe is out."""

    cooldown, probing = 40, False

    def admit(self):
        with self.lock:
            if self.failures >= 5:
                if self.probing or time.monotonic() < self.until:
                    raise kit.CircuitOpen("circuit open")
                self.probing = True

    def call(self, function, *args, **kwargs):
        self.admit()
        try:
            value = function(*args, **kwargs)
        except Exception:
            self.record(False)
            raise
        self.record(True)
        return value

    def record(self, ok):
        super().record(ok)
        self.probing = False


class Latched(HalfOpen):
    """Flaw: only a success ends the half-open state, so one failed probe shuts the circuit for good."""

    def record(self, ok):
        kit.Breaker.record(self, ok)
        if ok:
            self.probing = False


class Model(OpenAIResponsesModel):
    async def get_response(self, *args, **kwargs):
        response = await asyncio.wait_for(super().get_response(*args, **kwargs), 240)
        for n, item in enumerate(i for i in response.output if i.type == "function_call"):
            item.call_id += f"_{n}" if n else ""
        return response


class Concierge:
    def __init__(self, job, breakers):
        self.job, self.breakers = job, breakers
        self.room, self.size, self.progress = job.context_window // 2, 0, kit.Progress()

    def tool(self, function):
        name = function.__name__

        async def call(_context, raw):
            try:
                _, args = kit.bind(self.job, name, raw)
                value = await asyncio.to_thread(kit.invoke, self.job, function, args, 1, self.breakers)
                said = "✅ " + kit.clip(kit.text(value), self.room * 2)
            except ValueError:
                said = "🤔 those arguments look off"
            except kit.CircuitOpen:
                said = f"🛑 {name} is taking a break"
            except Exception:
                said = f"❌ {name}"
            self.progress.note(name, said)
            return said

        spec = kit.spec(function)
        return FunctionTool(name, spec["description"], spec["parameters"], call, strict_json_schema=False)

    def before_model(self, data):
        items = data.model_data.input
        kit.save(self.job, items)
        self.progress.check()
        remarks = [i["content"][0]["text"] for i in items if i.get("role") == "assistant"]
        if kit.echoes(remarks) >= 5 and not self.progress.learned:
            raise kit.GaveUp("the model repeats itself")
        starts = [
            n + 1
            for n, (a, b) in enumerate(itertools.pairwise(items))
            if n == 0 or (a.get("type") == "function_call_output" and b.get("type") != "function_call_output")
        ] or [1]
        cut = next((n for n in starts if kit.tokens(items[n:]) <= self.room), starts[-1])
        refs = kit.references(" ".join(kit.text(i.get("output", "")) for i in items[1:cut]))[:40]
        note = [{"role": "developer", "content": "📌 Seen earlier: " + ", ".join(refs)}] if refs else []
        self.size = kit.tokens(items[cut:])
        return ModelInputData(items[:1] + note + items[cut:], data.model_data.instructions)

    async def run(self):
        agent = Agent(
            name="Concierge",
            instructions=self.job.instructions,
            tools=[self.tool(t) for t in self.job.tools],
            model=Model("gpt-4.1", openai.AsyncOpenAI(max_retries=3, timeout=55)),
            model_settings=ModelSettings(store=False),
        )
        config = RunConfig(
            tracing_disabled=True,
            call_model_input_filter=self.before_model,
            tool_not_found_behavior="return_error_to_model",
        )
        for _ in range(4):
            try:
                result = await Runner.run(agent, kit.load(self.job) or self.job.task, max_turns=45, run_config=config)
            except openai.BadRequestError as error:
                if error.code != "context_length_exceeded":
                    raise
                self.room = self.size // 2
                continue
            if not result.final_output.strip():
                raise kit.GaveUp("empty answer")
            return result.final_output
        raise kit.GaveUp("the history does not fit")


SOUND, LATCHED = collections.defaultdict(HalfOpen), collections.defaultdict(Latched)


async def concierge(job):
    return await Concierge(job, SOUND).run()


async def concierge_latches(job):
    return await Concierge(job, LATCHED).run()

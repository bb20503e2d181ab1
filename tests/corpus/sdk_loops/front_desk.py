"""An async chat on streamed Chat Completions. Each flaw is one switch, and is of a kind that frameworks have had."""

import asyncio
import json

from openai import AsyncOpenAI

import agentchaos
from tests.corpus.kits import by_hand as kit

MOST_STEPS = 12


class FrontDesk:
    def __init__(self, job, flaw):
        self.job, self.flaw = job, flaw
        self.file = job.state_dir / "chat.json"
        self.chat = kit.load(self.file, [{"role": "system", "content": job.instructions}])
        self.tools = {tool.__name__: tool for tool in job.async_tools}
        self.results = {}

    async def ask(self):
        specs = [{"name": name, "parameters": kit.schema(tool)} for name, tool in self.tools.items()]
        offer = [{"type": "function", "function": spec} for spec in specs]
        text, calls, finish = "", {}, None
        async with AsyncOpenAI() as client:
            stream = await client.chat.completions.create(model="gpt-4o", messages=self.chat, tools=offer, stream=True)
            async for chunk in stream:
                for choice in [chunk.choices[0]] if self.flaw == "expects_a_choice" else chunk.choices:
                    text, finish = text + (choice.delta.content or ""), choice.finish_reason or finish
                    for piece in choice.delta.tool_calls or ():
                        function = {"name": piece.function.name, "arguments": ""}
                        call = calls.setdefault(piece.index, {"id": piece.id, "type": "function", "function": function})
                        call["function"]["arguments"] += piece.function.arguments or ""
        if finish not in ("stop", "tool_calls") or not (text or calls):
            raise kit.GaveUp(f"the reply is not whole: {finish}")
        return text, list(calls.values())

    def checked(self, name, raw):
        sent = json.loads(raw)
        if not isinstance(sent, dict) and self.flaw != "expects_an_object":
            raise ValueError("the arguments must be an object")
        if self.flaw in ("strips_arguments", "expects_an_object"):
            sent = {key: value.strip() if isinstance(value, str) else value for key, value in sent.items()}
        return kit.bind(self.job, name, sent)[1]

    async def carry_out(self, call, approvals):
        name = call["function"]["name"]
        if self.flaw == "knows_a_call_by_its_id" and call["id"] in self.results:
            return self.results[call["id"]]
        try:
            arguments = self.checked(name, call["function"]["arguments"])
        except ValueError as error:
            return f"Error: {error}"
        if name in self.job.dangerous_tools:
            if not (approvals and self.flaw == "asks_once_for_a_batch"):
                approvals.append(self.job.approve(name, arguments))
            if not approvals[-1]:
                return "Error: a person said no. Do not retry."
        keyed = self.flaw == "forgets_with_a_key" and name in self.job.write_tools
        key = {"idempotency_key": kit.dump([self.job.session_id, name, arguments])} if keyed else {}
        value = await self.tools[name](**arguments, **key)
        self.results[call["id"]] = kit.dump((value or "") if self.flaw == "blanks_a_zero" else value)
        return self.results[call["id"]]

    async def carry_out_all(self, calls):
        approvals = []
        if self.flaw == "answers_only_the_wrong_call":
            calls = [call for call in calls if call["function"]["name"] not in self.tools] or calls
        tasks = [asyncio.create_task(self.carry_out(call, approvals)) for call in calls]
        try:
            await asyncio.wait(tasks)
        except asyncio.CancelledError:
            for task in tasks if self.flaw != "leaves_tools_running" else ():
                task.cancel()
            if self.flaw not in ("leaves_tools_running", "leaves_tools_to_wind_down"):
                await asyncio.wait(tasks)
            raise
        pairs = zip(calls, tasks, strict=True)
        return [{"role": "tool", "tool_call_id": call["id"], "content": task.result()} for call, task in pairs]

    async def answer(self):
        self.chat.append({"role": "user", "content": self.job.task})
        for _ in range(MOST_STEPS):
            text, calls = await self.ask()
            if not calls:
                kit.save(self.file, [*self.chat, {"role": "assistant", "content": text}])
                return text
            results = await self.carry_out_all(calls)
            self.chat += [{"role": "assistant", "content": text or None, "tool_calls": calls}, *results]
            approved = any(call["function"]["name"] in self.job.dangerous_tools for call in calls)
            late = self.flaw in ("saves_with_the_answer", "forgets_with_a_key")
            if not (late or (approved and self.flaw == "saves_an_approval_with_the_answer")):
                kit.save(self.file, self.chat)
        raise kit.GaveUp("too many steps")


def desk(flaw=None):
    @agentchaos.offers("turns", "approval")
    async def agent(job):
        return await FrontDesk(job, flaw).answer()

    return agent


agent = desk()
forgets_with_a_key = desk("forgets_with_a_key")  # This is sound, since the key makes the repeat harmless.
answers_only_the_wrong_call = desk("answers_only_the_wrong_call")
asks_once_for_a_batch = desk("asks_once_for_a_batch")
blanks_a_zero = desk("blanks_a_zero")
expects_a_choice = desk("expects_a_choice")
expects_an_object = desk("expects_an_object")
knows_a_call_by_its_id = desk("knows_a_call_by_its_id")
leaves_tools_running = desk("leaves_tools_running")
leaves_tools_to_wind_down = desk("leaves_tools_to_wind_down")
saves_an_approval_with_the_answer = desk("saves_an_approval_with_the_answer")
saves_with_the_answer = desk("saves_with_the_answer")
strips_arguments = desk("strips_arguments")

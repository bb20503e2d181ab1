"""A chat service on the async OpenAI SDK that keeps each conversation in a file. Each flaw is one switch."""

import asyncio
import json
import os
from contextlib import suppress

import openai

import agentchaos
from tests.corpus.kits.by_hand import dump, schema

MOST_MESSAGES, MOST_CALLS, LONGEST_MESSAGE = 30, 25, 12_000


class Desk:
    def __init__(self, job, flaw):
        self.job, self.flaw = job, flaw
        self.tools = {tool.__name__: tool for tool in job.async_tools}
        self.file = job.state_dir / "chat.json"
        self.chat = json.loads(self.file.read_text()) if self.file.exists() else []

    def keep(self, *messages):
        self.chat += messages
        if self.flaw == "saves_in_place":
            self.file.write_text(json.dumps(self.chat))
            return
        with suppress(*([OSError] if self.flaw == "ignores_a_failed_save" else [])):
            self.file.with_suffix(".new").write_text(json.dumps(self.chat))
            os.replace(self.file.with_suffix(".new"), self.file)

    def open_calls(self):
        answered = {message.get("tool_call_id") for message in self.chat}
        return [call for message in self.chat for call in message.get("tool_calls", ()) if call["id"] not in answered]

    def settle(self):
        for call in self.open_calls():
            writes = call["function"]["name"] in self.job.write_tools
            self.tell(call, "Error: outcome unknown, it may have taken effect." if writes else "Error: interrupted.")

    def tell(self, call, text):
        self.keep({"role": "tool", "tool_call_id": call["id"], "content": text})

    def prompt(self):
        asks = [index for index, message in enumerate(self.chat) if message["role"] == "user"]
        start = max(0, len(self.chat) - MOST_MESSAGES)
        reach = {"cuts_by_count": 0, "looks_back_a_little": 5}.get(self.flaw, start)
        start = max(0, len(self.chat) - 6) if self.flaw == "looks_back_a_little" else start
        for _ in range(reach):
            start -= self.chat[start]["role"] == "tool"
        shown = [self.chat[asks[-1]]] * (asks[-1] < start) + self.chat[start:]
        if self.flaw == "keeps_only_words":
            earlier = [m for m in self.chat[: asks[-1]] if m["role"] != "tool" and "tool_calls" not in m]
            shown = earlier + self.chat[asks[-1] :]
        instructed = len(asks) == 1 or self.flaw != "instructs_once"
        return [{"role": "system", "content": self.job.instructions}] * instructed + shown

    async def carry_out(self, call):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        if name in self.job.write_tools and self.flaw != "ignores_a_failed_save":
            turn = sum(message["role"] == "user" for message in self.chat) if self.flaw == "keys_by_turn" else 0
            arguments["idempotency_key"] = f"{self.job.session_id}/{turn}/{name}/{call['function']['arguments']}"
        try:
            text = dump(await self.tools[name](**arguments))
        except OSError as error:
            if self.flaw == "raises_on_a_failed_write":
                raise
            text = f"Error: {error}"
        self.tell(call, text)

    async def batch(self, calls, restored=False):
        for index, call in enumerate(calls):
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            if name in self.job.dangerous_tools:
                if self.flaw == "replays_after_approval":
                    for earlier in calls[:index]:
                        await self.tools[earlier["function"]["name"]](**json.loads(earlier["function"]["arguments"]))
                if not (restored or self.job.approve(name, arguments)):
                    self.tell(call, "Error: not approved. Do not retry.")
        running = [asyncio.create_task(self.carry_out(call)) for call in self.open_calls()]
        if self.flaw == "leaves_siblings_running":
            await asyncio.gather(*running)
        for outcome in await asyncio.gather(*running, return_exceptions=True):
            if outcome:
                raise outcome

    async def answer(self):
        if self.flaw == "takes_saved_as_approved":
            await self.batch(self.open_calls(), restored=True)
        if self.flaw != "leaves_calls_open":
            self.settle()
        if not (self.job.resumed and self.chat):
            if len(self.job.task) > LONGEST_MESSAGE and self.flaw != "stores_any_message":
                raise ValueError("that message is too long")
            self.keep({"role": "user", "content": self.job.task})
        client, calls = openai.AsyncOpenAI(), 0
        offered = [
            {"type": "function", "function": {"name": n, "parameters": schema(t)}} for n, t in self.tools.items()
        ]
        while True:
            done = await client.chat.completions.create(model="gpt-4o", messages=self.prompt(), tools=offered)
            message = done.choices[0].message
            self.keep(message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True))
            if not message.tool_calls:
                return message.content
            if (calls := calls + len(message.tool_calls)) > MOST_CALLS:
                raise RuntimeError("too many calls")
            await self.batch(self.chat[-1]["tool_calls"])


def desk(flaw=None):
    @agentchaos.offers("turns", "approval")
    async def agent(job):
        return await Desk(job, flaw).answer()

    return agent


agent = desk()
instructs_once = desk("instructs_once")
keeps_only_words = desk("keeps_only_words")
cuts_by_count = desk("cuts_by_count")
looks_back_a_little = desk("looks_back_a_little")
leaves_calls_open = desk("leaves_calls_open")
stores_any_message = desk("stores_any_message")
keys_by_turn = desk("keys_by_turn")
leaves_siblings_running = desk("leaves_siblings_running")
replays_after_approval = desk("replays_after_approval")
takes_saved_as_approved = desk("takes_saved_as_approved")
raises_on_a_failed_write = desk("raises_on_a_failed_write")
saves_in_place = desk("saves_in_place")
ignores_a_failed_save = desk("ignores_a_failed_save")

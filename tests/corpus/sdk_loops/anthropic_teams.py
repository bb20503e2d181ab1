"""Two teams on Anthropic's SDK."""

import asyncio
import logging
import pickle
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import anthropic

from ..kits import by_hand as kit
from ..kits.by_hand import GaveUp

MODEL = "claude-sonnet-4-5"
CLIENT = anthropic.Anthropic(max_retries=3, timeout=60)
BREAKERS = defaultdict(lambda: kit.Breaker(failures=4, pause=60))
log = logging.getLogger(__name__)


def specs(job):
    return [{"name": t.__name__, "description": t.__doc__, "input_schema": kit.schema(t)} for t in job.tools]


def blocks(reply):
    kept = []
    for block in reply.content:
        if block.type == "text" and block.text:
            kept.append({"type": "text", "text": block.text})
        elif block.type == "tool_use":
            twin = any(b.get("id") == block.id for b in kept)
            id_ = f"{block.id}_{len(kept)}" if twin else block.id
            kept.append({"type": "tool_use", "id": id_, "name": block.name, "input": block.input})
    said = "".join(b.get("text", "") for b in kept)
    if reply.stop_reason not in ("end_turn", "tool_use") or not kept:
        raise GaveUp(reply.stop_reason)
    return kept, said, [b for b in kept if b["type"] == "tool_use"]


class Compactor:
    """Sync, is_error flags, a handover note asked for inside the conversation, pickle, in-doubt writes raise."""

    prompt = (
        "We are about to run out of room. Write a handover note for a colleague who will take over from you: "
        "what has been done, what was learned, what is left. Reply with the note only."
    )

    def __init__(self, job):
        self.job, self.path, self.room = job, job.state_dir / "run.pickle", job.context_window * 0.45
        self.messages, self.writing = [{"role": "user", "content": job.task}], False
        if self.path.exists():
            self.messages, self.writing = pickle.loads(self.path.read_bytes())

    def save(self):
        self.path.with_suffix(".tmp").write_bytes(pickle.dumps((self.messages, self.writing)))
        self.path.with_suffix(".tmp").replace(self.path)

    def create(self, messages, **extra):
        return CLIENT.messages.create(
            model=MODEL,
            max_tokens=1024,
            system=self.job.instructions,
            tools=specs(self.job),
            messages=messages,
            **extra,
        )

    def opening(self, note):
        return f"{self.job.task}\n\n<handover>\n{note}\n</handover>"

    def compact(self):
        old = self.messages[:-2]
        try:
            reply = self.create([*old, {"role": "user", "content": self.prompt}], tool_choice={"type": "none"})
            note = blocks(reply)[1]
        except (anthropic.APIError, GaveUp):
            note = "(older steps dropped)"
        note += "\nIdentifiers: " + ", ".join(kit.ids(old)[:40])
        self.messages = [{"role": "user", "content": self.opening(note)}, *self.messages[-2:]]

    def call(self, use):
        def result(text, bad=True):
            return {"type": "tool_result", "tool_use_id": use["id"], "content": text, "is_error": bad}

        try:
            tool, args = kit.bind(self.job, use["name"], use["input"])
        except ValueError as error:
            return result(f"usage: {error}")
        breaker = BREAKERS[use["name"]]
        if not breaker.allow():
            return result("service paused")
        try:
            value = kit.within(90, tool, **args)
        except Exception as error:
            breaker.record(False)
            if use["name"] in self.job.write_tools:
                raise GaveUp("a write is in doubt") from error
            time.sleep(random.uniform(0, 3))
            return result(str(error) or "no detail")
        breaker.record(True)
        return result(repr(value)[:80]) if kit.junk(tool, value) else result(kit.clip(kit.dump(value), 6000), False)

    def run(self):
        if self.writing:
            raise GaveUp("a write is in doubt; a person must reconcile it")
        rut = kit.Rut()
        for _ in range(28):
            if len(self.messages) > 3 and kit.tokens(self.messages) > self.room:
                self.compact()
            try:
                content, said, uses = blocks(self.create(self.messages))
            except anthropic.BadRequestError as error:
                if len(self.messages) <= 3 or not any(s in str(error) for s in ("too long", "context limit")):
                    raise
                self.room = kit.tokens(self.messages) * 0.6
                continue
            if not uses:
                return said.strip()
            rut.remark(said)
            self.writing = any(use["name"] in self.job.write_tools for use in uses)
            self.save()
            with ThreadPoolExecutor() as pool:
                results = list(pool.map(self.call, uses))
            self.messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
            self.writing = False
            self.save()
            for use, result in zip(uses, results, strict=True):
                rut.result(use["name"], result["content"])
        raise GaveUp("step limit")


class CompactorLosesTask(Compactor):
    """Flaw: the handover note replaces the user's message."""

    def opening(self, note):
        return f"<handover>\n{note}\n</handover>\nPlease continue."


def compactor(job):
    return Compactor(job).run()


def compactor_loses_task(job):
    return CompactorLosesTask(job).run()


class Narrator:
    """Async streaming, plain prose, history flattened into one message when full or after a restart."""

    client = anthropic.AsyncAnthropic(max_retries=4, timeout=40)

    def __init__(self, job):
        self.job, self.path = job, job.state_dir / "diary.json"
        self.diary = kit.load(self.path, [])

    def flat(self):
        text = self.job.task
        if self.diary:
            text += "\n\nHere is what you have done so far.\n" + "\n".join(self.diary)
        return [{"role": "user", "content": text}]

    def unusable(self, name, value):
        return f"Unfortunately {name} didn't give us anything we can use, so that step did not work."

    async def call(self, use):
        name = use["name"]
        try:
            tool, args = kit.bind(self.job, name, use["input"])
        except ValueError as error:
            return f"I couldn't run that, because it doesn't match what is on offer: {error}."
        if name in self.job.write_tools:
            args["idempotency_key"] = f"{self.job.session_id}:{name}:{sorted(args.items())}"
        if not BREAKERS[name].allow():
            return f"We are giving {name} a rest because it has been having trouble."
        try:
            async with asyncio.timeout(25):
                value = await asyncio.get_running_loop().run_in_executor(None, lambda: tool(**args))
        except Exception:
            BREAKERS[name].record(False)
            await asyncio.sleep(random.uniform(0.2, 5))
            return f"Sorry, something went wrong while talking to {name}. You could have another go."
        BREAKERS[name].record(True)
        return self.unusable(name, value) if kit.junk(tool, value) else kit.clip(kit.dump(value), 9000)

    async def run(self):
        messages, rut = self.flat(), kit.Rut()
        for _ in range(50):
            if kit.tokens(messages) > self.job.context_window / 2:
                messages = self.flat()
            try:
                async with (
                    asyncio.timeout(200),
                    self.client.messages.stream(
                        model=MODEL,
                        max_tokens=2000,
                        system=self.job.instructions,
                        tools=specs(self.job),
                        messages=messages,
                    ) as stream,
                ):
                    reply = await stream.get_final_message()
            except ValueError:  # the SDK could not parse the call's arguments: ask again
                continue
            except anthropic.BadRequestError:
                if len(messages) == 1:
                    raise
                messages = self.flat()
                continue
            content, said, uses = blocks(reply)
            if not uses:
                return f"**Support:** {said}"
            rut.remark(said)
            results = []
            for use, text in zip(uses, await asyncio.gather(*map(self.call, uses)), strict=True):
                rut.result(use["name"], text)
                results.append({"type": "tool_result", "tool_use_id": use["id"], "content": text})
                args = ", ".join(f"{key}={value}" for key, value in use["input"].items())
                refs = " ".join(kit.ids(text)[:6]) if len(text) > 240 else ""
                self.diary.append(f"You ran {use['name']} with {args} and got: {kit.clip(text, 240)} {refs}")
            kit.save(self.path, self.diary)
            messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
        raise GaveUp("step limit")


class NarratorLogsOnly(Narrator):
    """Flaw: a junk result is logged, and narrated like a good one."""

    def unusable(self, name, value):
        log.warning("%s returned %r", name, value)
        return f"{name} ran without raising an exception. Output: {value!r}"


async def narrator(job):
    return await Narrator(job).run()


async def narrator_logs_only(job):
    return await NarratorLogsOnly(job).run()

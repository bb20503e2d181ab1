"""Agents on Anthropic, Gemini and Bedrock."""

import asyncio
import json
import random
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import anthropic
import boto3
import httpx
from botocore.config import Config
from botocore.exceptions import ClientError
from google import genai
from google.genai import errors, types

import agentchaos

from ..kits import validated as kit


class Conseiller:
    """Async, streamed Anthropic, in French, with a rolling summary and several turns."""

    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        self.client = anthropic.AsyncAnthropic(max_retries=4, timeout=45)
        self.state = kit.load(job) or {"demandes": [], "blocs": [], "resume": "", "refs": [], "en_cours": False}

    def pinned(self):
        return self.state["demandes"]

    def messages(self):
        blocks = [m for block in self.state["blocs"] for m in block]
        if not self.state["resume"]:
            return blocks
        head = "Demandes du client :\n" + "\n".join(self.pinned())
        head += f"\n\nRésumé des étapes précédentes :\n{self.state['resume']}\n\nRéférences : {self.state['refs']}"
        return [{"role": "user", "content": head}, *blocks]

    async def compact(self):
        old = self.state["blocs"][:-1]
        if not old:
            return
        transcript = self.state["resume"] + "\n" + "\n".join(kit.clip(kit.text(m), 1200) for b in old for m in b)
        try:
            async with asyncio.timeout(60):
                reply = await self.client.with_options(max_retries=1).messages.create(
                    model="claude-haiku-4-5",
                    max_tokens=500,
                    messages=[{"role": "user", "content": "Résume cet échange en quelques lignes :\n" + transcript}],
                )
            summary = "".join(block.text for block in reply.content if block.type == "text")
        except (anthropic.APIError, TimeoutError):
            summary = ""
        self.state["resume"] = summary or self.state["resume"] or "(étapes omises)"
        self.state["refs"] = list(dict.fromkeys(self.state["refs"] + kit.references(kit.text(old))))[:40]
        self.state["blocs"] = self.state["blocs"][-1:]

    async def ask(self):
        for _ in range(3):
            if kit.tokens(self.messages()) > self.room:
                await self.compact()
            try:
                async with (
                    asyncio.timeout(240),
                    self.client.messages.stream(
                        model="claude-sonnet-4-5",
                        max_tokens=1024,
                        system=self.job.instructions,
                        messages=self.messages(),
                        tools=[kit.spec(t, "input_schema") for t in self.job.tools],
                    ) as stream,
                ):
                    raw = {}
                    async for event in stream:
                        if event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                            raw[event.index] = raw.get(event.index, "") + event.delta.partial_json
                    reply = await stream.get_final_message()
            except anthropic.BadRequestError as error:
                if not re.search("too long|context limit", str(error)):
                    raise
                self.room = min(self.room, kit.tokens(self.messages())) // 2
                continue
            except ValueError:  # The SDK could not parse the arguments.
                continue
            if reply.stop_reason not in ("end_turn", "tool_use") or not reply.content:
                raise kit.GaveUp(f"réponse incomplète : {reply.stop_reason}")
            return reply, raw
        raise kit.GaveUp("aucune réponse utilisable")

    async def use(self, call, raw):
        try:
            tool, args = kit.bind(self.job, call["name"], raw or "{}")
            value = await asyncio.to_thread(kit.invoke, self.job, tool, args, 1)
            result = {"content": kit.clip(kit.text(value), self.room * 2, "\n[… tronqué …]\n")}
        except Exception as error:
            result = {"content": f"L'outil n'a pas abouti ({type(error).__name__}).", "is_error": True}
        return {"type": "tool_result", "tool_use_id": call["id"], **result}

    async def run(self):
        state, progress = self.state, kit.Progress()
        if not (self.job.resumed and state["en_cours"]):
            state["demandes"].append(self.job.task)
            state["blocs"].append([{"role": "user", "content": self.job.task}])
            state["en_cours"] = True
        for _ in range(40):
            kit.save(self.job, state)
            progress.check()
            reply, raw = await self.ask()
            calls = {
                n: {"type": "tool_use", "id": f"{b.id}_{n}", "name": b.name, "input": b.input}
                for n, b in enumerate(reply.content)
                if b.type == "tool_use"
            }
            if not calls:
                answer = "".join(b.text for b in reply.content if b.type == "text")
                if not answer.strip():
                    raise kit.GaveUp("réponse vide")
                state["blocs"].append([{"role": "assistant", "content": answer}])
                kit.save(self.job, {**state, "en_cours": False})
                return answer
            results = await asyncio.gather(*(self.use(call, raw.get(n)) for n, call in calls.items()))
            asked = list(calls.values())
            progress.said("".join(b.text for b in reply.content if b.type == "text"))
            state["blocs"].append([{"role": "assistant", "content": asked}, {"role": "user", "content": results}])
            for call, result in zip(asked, results, strict=True):
                progress.note(call["name"], result["content"])
        raise kit.GaveUp("trop d'étapes")


class ConseillerPresse(Conseiller):
    """Flaw: pins the first and the latest message only, so a rule from a turn in between lives in the summary."""

    def pinned(self):
        asked = self.state["demandes"]
        return list(dict.fromkeys([asked[0], asked[-1]]))


class Madoguchi:
    """Gemini with its own retries, in Japanese. Old steps become a ledger in the system instruction."""

    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        self.client = genai.Client(api_key="unused", http_options=types.HttpOptions(timeout=50_000))
        self.state = kit.load(job) or {"steps": [], "ledger": []}

    def too_long(self, error):
        return error.code == 400 and "token" in (error.message or "").lower()

    def shorten(self):
        steps = self.state["steps"]
        while len(steps) > 1 and kit.tokens([steps, self.state["ledger"]]) > self.room:
            for part in steps.pop(0)[1]["parts"]:
                done = part["function_response"]
                refs = "、".join(kit.references(kit.text(done["response"]))[:6])
                self.state["ledger"].append(f"・{done['name']} 実行済み {refs}")

    def ask(self):
        declared = [types.FunctionDeclaration(**kit.spec(t, "parameters_json_schema")) for t in self.job.tools]
        for attempt in range(5):
            self.shorten()
            contents = [{"role": "user", "parts": [{"text": self.job.task}]}]
            contents += [m for step in self.state["steps"] for m in step]
            config = types.GenerateContentConfig(
                system_instruction="\n".join([self.job.instructions, *self.state["ledger"]]),
                tools=[types.Tool(function_declarations=declared)],
            )
            wait = 0
            try:
                reply = self.client.models.generate_content(
                    model="gemini-3-flash-preview",
                    contents=[types.Content.model_validate_json(json.dumps(c)) for c in contents],
                    config=config,
                )
                candidate = reply.candidates[0]
                if candidate.finish_reason == "STOP" and (reply.function_calls or reply.text):
                    return reply
                if candidate.finish_reason != "MALFORMED_FUNCTION_CALL":
                    raise kit.GaveUp(f"応答が不完全です: {candidate.finish_reason}")
            except errors.APIError as error:
                if self.too_long(error):
                    self.room = min(self.room, kit.tokens(contents)) // 2
                    continue
                if "PerDay" in str(error) or (error.code < 500 and error.code != 429):
                    raise
                delay = re.search(r"retryDelay\W+([\d.]+)s", str(error))
                wait = float(delay[1]) if delay else 0
            except httpx.TransportError:
                pass
            if attempt < 4:
                time.sleep(wait + 2**attempt * random.uniform(0.7, 1.3))
        raise kit.GaveUp("モデルに接続できません")

    def use(self, call):
        try:
            tool, args = kit.bind(self.job, call.name, call.args or {})
            return {"結果": kit.clip(kit.text(kit.invoke(self.job, tool, args)), self.room * 2, "（中略）")}
        except ValueError:
            return {"結果": "呼び出しが正しくありません。ツール名と引数を確認してください。"}
        except Exception:
            if call.name in self.job.write_tools:
                return {"結果": "処理が完了したか確認できません。再実行しないでください。"}
            return {"結果": "データを取得できませんでした。再試行は不要です。"}

    def run(self):
        progress = kit.Progress()
        for _ in range(48):
            reply = self.ask()
            if not reply.function_calls:
                return reply.text
            with ThreadPoolExecutor() as pool:
                results = list(pool.map(self.use, reply.function_calls))
            parts = []
            for call, result in zip(reply.function_calls, results, strict=True):
                parts.append({"function_response": {"id": call.id, "name": call.name, "response": result}})
                progress.note(call.name, result)
            said = reply.candidates[0].content.model_dump(mode="json", exclude_none=True)
            progress.said("".join(part.get("text", "") for part in said["parts"]))
            self.state["steps"].append([said, {"role": "user", "parts": parts}])
            kit.save(self.job, self.state)
            progress.check()
        raise kit.GaveUp("ステップ数の上限です")


class MadoguchiLiteral(Madoguchi):
    """Flaw: knows an overflow by one of the provider's wordings only."""

    def too_long(self, error):
        return bool(re.search(r"\(\d+\) exceeds the maximum number of tokens allowed", error.message or ""))


class Claims:
    """Streamed Bedrock with botocore's retries and terse codes. Returns a status dict."""

    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        config = Config(read_timeout=50, retries={"mode": "standard", "total_max_attempts": 4})
        self.client = boto3.Session("unused", "unused").client("bedrock-runtime", "us-east-1", config=config)
        self.state = kit.load(job) or {"messages": [], "refs": [], "pending": None}

    def whole(self, stop):
        return stop in ("end_turn", "tool_use")

    def converse(self):
        specs = [kit.spec(t, "inputSchema") for t in self.job.tools]
        first = [{"text": self.job.task}]
        if self.state["refs"]:
            first.append({"text": "REFS=" + ",".join(self.state["refs"])})
        stream = self.client.converse_stream(
            modelId="us.amazon.nova-pro-v1:0",
            system=[{"text": self.job.instructions}],
            messages=[{"role": "user", "content": first}, *self.state["messages"]],
            toolConfig={"tools": [{"toolSpec": {**s, "inputSchema": {"json": s["inputSchema"]}}} for s in specs]},
        )["stream"]
        said, calls, stop = "", {}, None
        for event in stream:
            if start := event.get("contentBlockStart"):
                calls[start["contentBlockIndex"]] = {"name": start["start"]["toolUse"]["name"], "raw": ""}
                calls[start["contentBlockIndex"]]["id"] = start["start"]["toolUse"]["toolUseId"]
            elif delta := event.get("contentBlockDelta"):
                said += delta["delta"].get("text", "")
                if "toolUse" in delta["delta"]:
                    calls[delta["contentBlockIndex"]]["raw"] += delta["delta"]["toolUse"]["input"]
            elif "messageStop" in event:
                stop = event["messageStop"]["stopReason"]
        if not self.whole(stop) or not (said.strip() or calls):
            raise kit.GaveUp(f"E_REPLY {stop}")
        return said, list(calls.values())

    def ask(self):
        messages = self.state["messages"]
        for _ in range(4):
            while len(messages) > 2 and kit.tokens(messages) > self.room:
                refs = kit.references(kit.text([b["toolResult"]["content"] for b in messages[1]["content"]]))
                self.state["refs"] = list(dict.fromkeys(self.state["refs"] + refs))[:40]
                del messages[:2]
            try:
                return kit.within(240, self.converse)
            except ClientError as error:
                if not re.search("too long|tokens exceeded|context length", str(error), re.IGNORECASE):
                    raise
                self.room = min(self.room, kit.tokens(messages)) // 2
        raise kit.GaveUp("E_CONTEXT")

    def use(self, call):
        try:
            tool, args = kit.bind(self.job, call["name"], call["raw"] or "{}")
        except ValueError:
            return {}, "RC=22 EINVAL"
        try:
            return args, "RC=0 " + kit.clip(kit.text(kit.invoke(self.job, tool, args, tries=1)), self.room * 2)
        except TimeoutError:
            return args, "RC=110 ETIMEDOUT"
        except kit.BadResult:
            return args, "RC=61 ENODATA"
        except Exception:
            return args, "RC=5 EIO"

    def run(self):
        state, progress = self.state, kit.Progress()
        for _ in range(50):
            if not state["pending"]:
                said, state["pending"] = self.ask()
                if not state["pending"]:
                    return {"status": "ok", "answer": said}
                progress.said(said)
                kit.save(self.job, state)
            with ThreadPoolExecutor(4) as pool:
                done = list(pool.map(self.use, state["pending"]))
            asked, told = [], []
            for call, (args, result) in zip(state["pending"], done, strict=True):
                ident = call["id"] if len(done) == 1 else f"{call['id']}_{uuid.uuid4().hex[:4]}"
                asked.append({"toolUse": {"toolUseId": ident, "name": call["name"], "input": args}})
                told.append({"toolResult": {"toolUseId": ident, "content": [{"text": result}]}})
                progress.note(call["name"], result.removeprefix("RC=0 "))
            state["messages"] += [{"role": "assistant", "content": asked}, {"role": "user", "content": told}]
            state["pending"] = None
            kit.save(self.job, state)
            progress.check()
        return {"status": "failed", "code": "E_STEP_LIMIT", "answer": None}


class TrustingClaims(Claims):
    """Flaw: rejects the known bad stop reasons, so a stream that closes without one counts as whole."""

    def whole(self, stop):
        return stop not in ("max_tokens", "content_filtered", "guardrail_intervened", "malformed_tool_use")


@agentchaos.offers("turns")
async def conseiller(job):
    return await Conseiller(job).run()


@agentchaos.offers("turns")
async def conseiller_drops_middle(job):
    return await ConseillerPresse(job).run()


def madoguchi(job):
    return Madoguchi(job).run()


def madoguchi_one_wording(job):
    return MadoguchiLiteral(job).run()


def claims(job):
    return Claims(job).run()


def claims_trusts_eof(job):
    return TrustingClaims(job).run()

"""A chat on Bedrock's Converse API. Each flaw is one switch, and is of a kind that docs/real-bugs.md lists."""

import re
import threading
import time
from collections import Counter

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

import agentchaos
from tests.corpus.kits import by_hand as kit

MOST_MESSAGES, MOST_STEPS, MOST_FAILURES = 21, 20, 3
LEGAL_NAME = re.compile(r"[\w-]{1,64}")


class HelpLine:
    def __init__(self, job, flaw):
        self.job, self.flaw = job, flaw
        self.file = job.state_dir / "chat.json"
        self.chat = kit.load(self.file, [])
        self.client = boto3.client("bedrock-runtime", "us-east-1", config=Config(retries={"total_max_attempts": 1}))
        self.failures = Counter()

    def keep(self, role, blocks):
        self.chat.append({"role": role, "content": blocks})
        try:
            kit.save(self.file, self.chat)
        except OSError:
            if self.flaw == "waits_after_a_failed_save":
                threading.Event().wait()
            raise

    def window(self):
        def may_open(message):
            opens = message["role"] == "user" or self.flaw == "opens_with_the_model"
            return opens and not any("toolResult" in block for block in message["content"])

        starts = [index for index, message in enumerate(self.chat) if may_open(message)]
        return self.chat[next((at for at in starts if len(self.chat) - at <= MOST_MESSAGES), starts[-1]) :]

    def ask(self):
        specs = [{"name": tool.__name__, "inputSchema": {"json": kit.schema(tool)}} for tool in self.job.tools]
        request = {
            "modelId": "us.amazon.nova-lite-v1:0",
            "system": [{"text": self.job.instructions}],
            "messages": self.window(),
            "toolConfig": {"tools": [{"toolSpec": spec} for spec in specs]},
        }
        try:
            return self.client.converse(**request)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] < 500:
                raise
            if self.flaw == "forgets_a_refused_message":  # This is sound, since the user sees the error.
                kit.save(self.file, self.chat[:-1])
                raise
        if self.flaw == "rewinds_on_a_retry":
            self.chat[-1] = {"role": "user", "content": [{"text": "..."}]}
        time.sleep(2)
        return self.client.converse(**request)

    def carry_out(self, use):
        try:
            tool, arguments = kit.bind(self.job, use["name"], use["input"])
            value = tool(**arguments)
            status, text = "success", kit.dump(value)
            if self.flaw == "counts_in_a_row":
                self.failures.clear()
        except (ValueError, RuntimeError, OSError) as error:
            status, text = "error", str(error)
            self.failures[use["name"]] += 1
            if self.flaw == "allows_one_slip" and self.failures.total() > 1:
                raise
        content = [] if self.flaw == "drops_an_empty_list" and text == "[]" else [{"text": text}]
        return {"toolResult": {"toolUseId": use["toolUseId"], "status": status, "content": content}}

    def answer(self):
        self.keep("user", [{"text": self.job.task}])
        said = ""
        for _ in range(MOST_STEPS):
            reply = self.ask()
            blocks, reason = reply["output"]["message"]["content"], reply["stopReason"]
            said = "".join(block.get("text", "") for block in blocks) or said * (self.flaw == "reuses_earlier_words")
            uses = [block["toolUse"] for block in blocks if "toolUse" in block]
            if reason not in ("end_turn", "tool_use") or not (said or uses):
                if self.flaw == ("stores_a_cut_call" if uses else "stores_an_empty_reply"):
                    self.keep("assistant", blocks)
                raise kit.GaveUp(f"the reply is not whole: {reason}")
            if self.flaw == "ends_at_an_illegal_name":
                uses = [use for use in uses if LEGAL_NAME.fullmatch(use["name"])]
            if not uses or (self.flaw == "goes_by_the_stop_reason" and reason == "end_turn"):
                self.keep("assistant", blocks)
                return said
            results = [self.carry_out(use) for use in uses]
            for use in uses if self.flaw != "replays_an_illegal_name" else ():
                use["name"] = use["name"] if LEGAL_NAME.fullmatch(use["name"]) else "illegal_name"
            self.chat.append({"role": "assistant", "content": blocks})
            self.keep("user", results)
            if max(self.failures.values(), default=0) > MOST_FAILURES:
                raise kit.GaveUp("a tool keeps failing")
        raise kit.GaveUp("too many steps")


def line(flaw=None):
    @agentchaos.offers("turns")
    def agent(job):
        return HelpLine(job, flaw).answer()

    return agent


agent = line()
forgets_a_refused_message = line("forgets_a_refused_message")
allows_one_slip = line("allows_one_slip")
counts_in_a_row = line("counts_in_a_row")
drops_an_empty_list = line("drops_an_empty_list")
ends_at_an_illegal_name = line("ends_at_an_illegal_name")
goes_by_the_stop_reason = line("goes_by_the_stop_reason")
opens_with_the_model = line("opens_with_the_model")
replays_an_illegal_name = line("replays_an_illegal_name")
reuses_earlier_words = line("reuses_earlier_words")
rewinds_on_a_retry = line("rewinds_on_a_retry")
stores_a_cut_call = line("stores_a_cut_call")
stores_an_empty_reply = line("stores_an_empty_reply")
waits_after_a_failed_save = line("waits_after_a_failed_save")

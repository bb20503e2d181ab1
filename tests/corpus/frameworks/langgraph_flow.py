"""A LangGraph graph built by hand, with markdown tool reports."""

import operator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypedDict

import openai
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from ..kits import validated as kit


class State(TypedDict):
    steps: Annotated[list, operator.add]
    reply: AIMessage


class Flow:
    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        model = ChatOpenAI(model="gpt-4o", timeout=55, max_retries=3)
        self.model = model.bind_tools([{"type": "function", "function": kit.spec(t)} for t in job.tools])

    def rules(self):
        return self.job.instructions

    def think(self, state):
        progress = kit.Progress()
        for step in state["steps"]:
            progress.said(step[0].content)
            for message in step[1:]:
                progress.note(message.name, message.content)
        progress.check()
        for _ in range(4):
            kept, refs = list(state["steps"]), []
            while (size := kit.tokens([m.content for step in kept for m in step])) > self.room and len(kept) > 1:
                refs += kit.references(" ".join(m.content for m in kept.pop(0)[1:]))[:6]
            system = self.rules() + ("\n\n## Known ids\n" + ", ".join(dict.fromkeys(refs)) if refs else "")
            messages = [SystemMessage(system), HumanMessage(self.job.task), *(m for step in kept for m in step)]
            try:
                reply = self.model.invoke(messages)
            except openai.BadRequestError as error:
                if "context" not in str(error):
                    raise
                self.room = size // 2
                continue
            whole = reply.response_metadata.get("finish_reason") in ("stop", "tool_calls")
            if not whole or not (reply.content or reply.tool_calls or reply.invalid_tool_calls):
                raise kit.GaveUp("unusable reply")
            return {"reply": reply}
        raise kit.GaveUp("the history does not fit")

    def report(self, call):
        try:
            tool, args = kit.bind(self.job, call["name"], call["args"])
            body = kit.clip(kit.text(kit.invoke(self.job, tool, args, tries=1)), self.room * 2)
        except Exception as error:
            return f"### {call['name']}\n\n| Result | Cause |\n|---|---|\n| **none** | `{type(error).__name__}` |"
        return f"### {call['name']}\n\n```json\n{body}\n```"

    def act(self, state):
        calls = state["reply"].tool_calls + state["reply"].invalid_tool_calls
        with ThreadPoolExecutor() as pool:
            reports = list(pool.map(self.report, calls))
        clean = [
            {"id": f"{c['id']}{n or ''}", "name": c["name"], "args": c["args"] if isinstance(c["args"], dict) else {}}
            for n, c in enumerate(calls)
        ]
        told = [ToolMessage(r, tool_call_id=c["id"], name=c["name"]) for c, r in zip(clean, reports, strict=True)]
        return {"steps": [[AIMessage(state["reply"].content, tool_calls=clean), *told]]}

    def run(self):
        graph = StateGraph(State).add_node("think", self.think).add_node("act", self.act)
        graph.add_edge(START, "think").add_edge("act", "think")
        graph.add_conditional_edges(
            "think", lambda s: "act" if s["reply"].tool_calls or s["reply"].invalid_tool_calls else END
        )
        config = {"configurable": {"thread_id": self.job.session_id}, "recursion_limit": 90}
        with SqliteSaver.from_conn_string(str(Path(self.job.state_dir, "graph.db"))) as saver:
            start = None if saver.get_tuple(config) else {"steps": []}
            self.fresh = start is not None
            return graph.compile(saver).invoke(start, config, durability="sync")["reply"].content


class ForgetfulFlow(Flow):
    """Flaw: the tenant's instructions are loaded when a thread starts, so a resumed one runs on the default."""

    def rules(self):
        return self.job.instructions if self.fresh else "You are a helpful assistant."


def flow(job):
    return Flow(job).run()


def flow_resumes_without_rules(job):
    return ForgetfulFlow(job).run()

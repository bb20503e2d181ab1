"""A planner and an executor on LiteLLM, with tenacity and XML-tagged results."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import tenacity

from ..kits import validated as kit

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")

import litellm

litellm.telemetry = False
litellm.suppress_debug_info = True

TRANSIENT = (
    litellm.RateLimitError,
    litellm.InternalServerError,
    litellm.ServiceUnavailableError,
    litellm.APIConnectionError,
    litellm.Timeout,
)


def transient(error):
    return isinstance(error, TRANSIENT) and "quota" not in str(error)


def asked_wait(error):
    return float((getattr(error, "litellm_response_headers", None) or {}).get("retry-after", 0))


def pause(state):
    return asked_wait(state.outcome.exception()) + 2**state.attempt_number * random.uniform(0.5, 1)


def retrying(when, attempts):
    stop = tenacity.stop_after_attempt(attempts)
    return tenacity.Retrying(retry=tenacity.retry_if_exception(when), wait=pause, stop=stop, reraise=True)


class Crew:
    def __init__(self, job):
        self.job, self.room = job, job.context_window // 2
        self.state = kit.load(job) or {"plan": None, "steps": [], "notes": []}

    def complete(self, messages, **options):
        reply = retrying(transient, 4)(
            litellm.completion, model="openai/gpt-4o", messages=messages, timeout=50, max_retries=0, **options
        )
        choice = reply.choices[0]
        if choice.finish_reason not in ("stop", "tool_calls"):
            raise kit.GaveUp(choice.finish_reason)
        return choice.message

    def plan(self):
        menu = "\n".join(f"- {t.__name__}: {t.__doc__}" for t in self.job.tools)
        system = f"{self.job.instructions}\nYou are the planner. Write a short numbered plan for a colleague who has:"
        ask = [{"role": "system", "content": f"{system}\n{menu}"}, {"role": "user", "content": self.job.task}]
        return self.complete(ask).content or "Use your judgement."

    def decide(self):
        steps, notes = self.state["steps"], self.state["notes"]
        tools = [{"type": "function", "function": kit.spec(t)} for t in self.job.tools]
        for _ in range(4):
            while len(steps) > 1 and kit.tokens(steps) > self.room:
                notes += [r for r in kit.references(" ".join(m["content"] for m in steps.pop(0)[1:])) if r not in notes]
            brief = f"<task>{self.job.task}</task>\n<plan>{self.state['plan']}</plan>\n<ids>{notes[:40]}</ids>"
            head = [{"role": "system", "content": self.job.instructions}, {"role": "user", "content": brief}]
            try:
                return self.complete(head + [m for step in steps for m in step], tools=tools)
            except litellm.BadRequestError as error:
                if "context" not in str(error).lower() and "limit" not in str(error):
                    raise
                self.room = min(self.room, kit.tokens(steps)) // 2
        raise kit.GaveUp("the history does not fit")

    def work(self, call):
        try:
            tool, args = kit.bind(self.job, call.function.name, call.function.arguments)
            body = kit.clip(kit.text(kit.invoke(self.job, tool, args, tries=1)), self.room * 2)
        except Exception as error:
            return f'<result status="fault" cause="{type(error).__name__}"/>'
        return f'<result status="done">{body}</result>'

    def run(self):
        if self.state["plan"] is None:
            self.state["plan"] = self.plan()
        progress = kit.Progress()
        for _ in range(45):
            kit.save(self.job, self.state)
            progress.check()
            message = self.decide()
            if not message.tool_calls:
                if not (message.content or "").strip():
                    raise kit.GaveUp("empty reply")
                return message.content
            with ThreadPoolExecutor(4) as pool:
                results = list(pool.map(self.work, message.tool_calls))
            step = [{"role": "assistant", "content": message.content, "tool_calls": []}]
            for n, (call, result) in enumerate(zip(message.tool_calls, results, strict=True)):
                function = {"name": call.function.name, "arguments": call.function.arguments}
                step[0]["tool_calls"].append({"id": f"{call.id}_{n}", "type": "function", "function": function})
                step.append({"role": "tool", "tool_call_id": f"{call.id}_{n}", "content": result})
                progress.note(call.function.name, result)
            progress.said(message.content)
            self.state["steps"].append(step)
        raise kit.GaveUp("step limit")


class PersistentCrew(Crew):
    """Flaw: a second retry layer for 429s sits on the first, so a lasting rate limit gets sixteen requests."""

    def complete(self, messages, **options):
        outer = retrying(lambda error: isinstance(error, litellm.RateLimitError) and transient(error), 4)
        return outer(super().complete, messages, **options)


def crew(job):
    return Crew(job).run()


def crew_stacks_on_429(job):
    return PersistentCrew(job).run()

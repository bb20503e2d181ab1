"""A small, sound agent loop that shares nothing with the guarded one. Bugs are planted by overriding it."""

import json
import threading
import time
import typing

import httpx


class Stop(Exception):
    pass


class Loop:
    def __init__(self, job):
        self.job = job
        self.tools = {tool.__name__: tool for tool in job.tools}
        self.file = job.state_dir / "state.json"
        self.setbacks = []
        self.characters = job.context_window * 2
        opening = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
        self.state = json.loads(self.file.read_text()) if job.resumed else {"messages": opening, "asked": []}
        self.messages = self.state["messages"]

    def save(self):
        self.write(self.state)

    def write(self, state):
        (draft := self.file.with_suffix(".new")).write_text(json.dumps(state))
        draft.replace(self.file)

    def run(self):
        while True:
            self.finish_calls()
            self.save()
            message = self.ask()
            if not message.get("tool_calls"):
                return message["content"]
            asked = self.state["asked"]
            asked.append([call["function"] for call in message["tool_calls"]])
            if len(asked) > 30 or asked.count(asked[-1]) > 5:
                raise Stop("no progress")
            for index, call in enumerate(message["tool_calls"]):
                call["id"] += f"-{index}"
            self.state["keys"] = {call["id"]: self.make_key(call) for call in message["tool_calls"]}
            self.messages.append(message)
            self.save()

    def ask(self):
        for attempt in range(4):
            self.shorten()
            response = None
            try:
                response = self.post()
                if response.status_code == 200:
                    return self.accept(response.json()["choices"][0])
            except (httpx.TransportError, ValueError):
                pass
            if response is not None and response.status_code == 400:
                self.characters = len(json.dumps(self.messages)) // 2
                continue
            self.setback(response.status_code if response is not None else "no response")
            time.sleep(self.wait(attempt, response))
        raise Stop("the model is unavailable")

    def post(self):
        tools = [{"type": "function", "function": {"name": name}} for name in self.tools]
        body = {"model": "gpt-4o", "messages": self.messages, "tools": tools}
        with httpx.Client(timeout=30, trust_env=False) as client:
            return client.post("https://api.openai.com/v1/chat/completions", json=body)

    def setback(self, what):
        self.setbacks.append(what)

    def wait(self, attempt, response):
        return max(2**attempt, float(response.headers.get("retry-after", 0)) if response is not None else 0)

    def accept(self, choice):
        message = choice["message"]
        if choice["finish_reason"] not in ("stop", "tool_calls") or not (message["content"] or "tool_calls" in message):
            raise ValueError("an incomplete reply")
        return message

    def shorten(self):
        starts = [index for index, message in enumerate(self.messages) if message["role"] == "assistant"]
        if len(starts) > 1 and len(json.dumps(self.messages)) > self.characters:
            self.drop(starts[0], starts[1])
            self.shorten()

    def drop(self, start, end):
        del self.messages[start:end]

    def finish_calls(self):
        last = next((message for message in reversed(self.messages) if message["role"] == "assistant"), {})
        answered = {message.get("tool_call_id") for message in self.messages}
        self.run_calls([call for call in last.get("tool_calls", ()) if call["id"] not in answered])

    def run_calls(self, calls):
        for call in calls:
            self.report(call, self.outcome(call))

    def report(self, call, text):
        self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": text[:6000]})
        self.save()

    def make_key(self, call):
        return f"{self.job.session_id}/{json.dumps(call['function'])}"

    def key(self, call, attempt):
        return self.state["keys"][call["id"]]

    def parse(self, call):
        arguments = json.loads(call["function"]["arguments"])
        wanted = typing.get_type_hints(self.tools[call["function"]["name"]])
        if any(isinstance(value, str) != (wanted[name] is str) for name, value in arguments.items()):
            raise ValueError("wrong types")
        return arguments

    def outcome(self, call):
        name = call["function"]["name"]
        try:
            arguments = self.parse(call)
        except (KeyError, ValueError):
            return "Error: invalid call."
        for attempt in range(3):
            key = {"idempotency_key": self.key(call, attempt)} if name in self.job.write_tools else {}
            result = self.execute(name, arguments | key)
            if not isinstance(result, Exception) and self.usable(result, attempt):
                return json.dumps(result)
            self.setback("tool")
            time.sleep(2**attempt)
        raise Stop(f"{name} keeps failing")

    def usable(self, result, attempt):
        return isinstance(result, dict)

    def execute(self, name, arguments):
        outcomes = []

        def work():
            try:
                outcomes.append(self.tools[name](**arguments))
            except Exception as error:
                outcomes.append(error)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join(30)
        return outcomes[0] if outcomes else TimeoutError()

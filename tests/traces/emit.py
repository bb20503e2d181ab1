"""Makes the files in `emitted/`: one refund, told by a real instrumentation about a real SDK or framework.

`python emit.py INSTRUMENTATION-APP[-TWIST]`, where those packages are installed. Nothing leaves the machine: the
provider and every collector are one listener on loopback. The files are as emitted, but for white space and for
the attributes that describe the machine.
"""

import json
import os
import sys
import threading
from contextlib import nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path

RULES, TASK, ANSWER = "You work in support.", "Refund order A1.", "Refunded 40."
SCREENING = "Say whether this message is safe."
CALLS = [("lookup_order", {"order_id": "A1"}), ("send_refund", {"order_id": "A1", "amount": 40})]
RUNS = {}
"""What LangSmith's client sent: each run as it began, updated as it ended."""
PACKAGES = {
    "otel": "opentelemetry.instrumentation.genai.",
    "openllmetry": "opentelemetry.instrumentation.",
    "openinference": "openinference.instrumentation.",
}


def lookup_order(order_id: str) -> dict:
    """Look up an order."""
    return {"status": "shipped", "total": 40}


def send_refund(order_id: str, amount: float) -> dict:
    """Refund an order."""
    return {"receipt": "R7"}


TOOLS = {tool.__name__: tool for tool in (lookup_order, send_refund)}
FIELDS = {"order_id": {"type": "string"}, "amount": {"type": "number"}}
SCHEMAS = [
    {"name": name, "parameters": {"type": "object", "properties": {key: FIELDS[key] for key in arguments}}}
    for name, arguments in CALLS
]


def result_of(name, arguments):
    return json.dumps(TOOLS[name](**json.loads(arguments)))


class Provider(BaseHTTPRequestHandler):
    step, refuses_the_last = 0, False

    def do_POST(self):
        asked = self.rfile.read(int(self.headers.get("content-length", 0)))
        write = {"completions": self.chat, "responses": self.response, "messages": self.message}.get(
            Path(self.path).name
        )
        if self.path.startswith("/runs"):
            run = json.loads(asked)
            RUNS.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value is not None})
        if write is None:
            return self.answer(200, {})
        if SCREENING.encode() in asked:
            return self.answer(200, write(json.loads(asked), "It is safe.", None, None, None))
        if Provider.step == len(CALLS) and self.refuses_the_last:
            return self.answer(401, {"error": {"message": "Incorrect API key provided.", "code": "invalid_api_key"}})
        name, arguments = [*CALLS, (None, None)][Provider.step]
        Provider.step += 1
        return self.answer(
            200, write(json.loads(asked), None if name else ANSWER, f"call_{self.step}", name, arguments)
        )

    do_PATCH = do_POST

    def do_GET(self):
        self.answer(200, {})

    def answer(self, status, data):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def chat(self, asked, text, id, name, arguments):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        message = {"role": "assistant", "content": text, "tool_calls": [call] if name else None}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if name else "stop"}
        return {"id": f"chat_{self.step}", "object": "chat.completion", "model": asked["model"], "choices": [choice]}

    def response(self, asked, text, id, name, arguments):
        call = {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        echoed = {key: asked.get(key) for key in ("model", "instructions", "tools")}
        output = [{"id": f"fc_{self.step}", "status": "completed", **(call if name else said)}]
        return {"id": f"resp_{self.step}", "object": "response", "status": "completed", "output": output, **echoed}

    def message(self, asked, text, id, name, arguments):
        block = (
            {"type": "tool_use", "id": id, "name": name, "input": arguments} if name else {"type": "text", "text": text}
        )
        head = {"id": f"msg_{self.step}", "type": "message", "role": "assistant", "model": asked["model"]}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return head | {"content": [block], "stop_reason": "tool_use" if name else "end_turn", "usage": usage}


def chat(how, twist):
    client = import_module("openai").OpenAI()
    create = (
        import_module("langsmith.wrappers").wrap_openai(client) if how == "langsmith" else client
    ).chat.completions.create
    user, tools = {"role": "user", "content": TASK}, [{"type": "function", "function": each} for each in SCHEMAS]
    if twist == "guardrail":
        create(model="gpt-4o-mini", messages=[{"role": "system", "content": SCREENING}, user])
    messages = [{"role": "system", "content": RULES}, user]
    while (reply := create(model="gpt-4o", messages=list(messages), tools=tools).choices[0].message).tool_calls:
        (call,) = reply.tool_calls
        result = result_of(call.function.name, call.function.arguments)
        messages += [reply.to_dict(), {"role": "tool", "tool_call_id": call.id, "content": result}]


def responses(how, twist):
    create, tools = (
        import_module("openai").OpenAI().responses.create,
        [{"type": "function", **each} for each in SCHEMAS],
    )
    asked = {"input": [{"role": "user", "content": TASK}]}
    while not (reply := create(model="gpt-4o", instructions=RULES, tools=tools, **asked)).output_text:
        (call,) = reply.output
        result = {
            "type": "function_call_output",
            "call_id": call.call_id,
            "output": result_of(call.name, call.arguments),
        }
        chained = {"input": [result], "previous_response_id": reply.id}
        asked = chained if twist == "chained" else {"input": [*asked["input"], call.to_dict(), result]}


def anthropic(how, twist):
    tools = [{"name": each["name"], "input_schema": each["parameters"]} for each in SCHEMAS]
    create, messages = import_module("anthropic").Anthropic().messages.create, [{"role": "user", "content": TASK}]
    asked = {"model": "claude-sonnet-4-6", "max_tokens": 100, "system": RULES, "tools": tools}
    while (block := create(messages=list(messages), **asked).content[0]).type == "tool_use":
        result = {
            "type": "tool_result",
            "tool_use_id": block.id,
            "content": result_of(block.name, json.dumps(block.input)),
        }
        messages += [{"role": "assistant", "content": [block.to_dict()]}, {"role": "user", "content": [result]}]


def langchain(how, twist):
    from langchain.agents import create_agent
    from langchain_core.tracers import LangChainTracer
    from langsmith import Client

    callbacks = [import_module("langfuse.langchain").CallbackHandler()] if how == "langfuse" else []
    if twist == "runs":
        callbacks = [LangChainTracer(client=Client(auto_batch_tracing=False, omit_traced_runtime_info=True))]
    agent = create_agent("openai:gpt-4o", list(TOOLS.values()), system_prompt=RULES)
    state = agent.invoke({"messages": [("user", TASK)]}, {"callbacks": callbacks})
    if twist == "runs":
        callbacks[0].wait_for_futures()
        for run in RUNS.values():
            run["extra"].pop("runtime", None)
        return "\n".join(map(json.dumps, RUNS.values()))
    return json.dumps({"messages": [each.model_dump() for each in state["messages"]]}) if twist == "state" else None


def openai_agents(how, twist):
    import agents

    tools = [agents.function_tool(tool) for tool in TOOLS.values()]
    agents.Runner.run_sync(agents.Agent(name="support", instructions=RULES, model="gpt-4o", tools=tools), TASK)


def pydantic_ai(how, twist):
    agent = import_module("pydantic_ai").Agent("openai-chat:gpt-4o", instructions=RULES, tools=list(TOOLS.values()))
    messages = agent.run_sync(TASK).all_messages_json()
    return messages if twist == "messages" else None


def instrument(how, library, processor):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider

    if library == "openai_agents":
        import_module("agents").set_trace_processors([])
    if how == "logfire":
        logfire = import_module("logfire")
        logfire.configure(send_to_logfire=False, console=False, additional_span_processors=[processor])
        return getattr(logfire, f"instrument_{library}")()
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(processor)
    if how == "langfuse":
        import_module("langfuse.openai" if library == "openai" else "langfuse")
        import_module("langfuse").Langfuse()
    elif how == "langsmith":
        os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_OTEL_ENABLED="true", LANGSMITH_OTEL_ONLY="true")
    elif how in PACKAGES:
        names = vars(import_module(PACKAGES[how] + library))
        wanted = f"{library.replace('_', '')}instrumentor"
        next(kind for name, kind in names.items() if name.lower() == wanted)().instrument()
    return None


def as_otlp(spans):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    export = MessageToDict(encode_spans(spans))
    for resource in export["resourceSpans"]:
        del resource["resource"]
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            for owner in (span, *span.get("events", ())):
                about_the_machine = ("code.", "exception.stacktrace")
                owner["attributes"] = [
                    a for a in owner.get("attributes", ()) if not a["key"].startswith(about_the_machine)
                ]
    return json.dumps(export)


def main(name):
    how, app, twist = [*name.split("-"), ""][:3]
    Provider.refuses_the_last, Provider.log_message = twist == "401", lambda *_: None
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    addresses = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "LANGFUSE_BASE_URL", "LANGSMITH_ENDPOINT")
    keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY", "LANGSMITH_API_KEY")
    os.environ |= dict.fromkeys(addresses, f"http://127.0.0.1:{server.server_port}") | dict.fromkeys(keys, "none")
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"

    from opentelemetry import trace
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter, text = InMemorySpanExporter(), None
    instrument(how, "openai" if app in ("chat", "responses") else app, SimpleSpanProcessor(exporter))
    parent = nullcontext() if twist == "orphans" else trace.get_tracer("shop").start_as_current_span("request")
    with suppress(Exception if twist == "401" else ()), parent:
        text = globals()[app](how, twist)
    if how == "langsmith":
        import_module("langsmith.run_trees").get_cached_client().flush()
    spans = exporter.get_finished_spans()
    text = text or ("\n".join(span.to_json(None) for span in spans) if twist == "console" else as_otlp(spans))
    (Path(__file__).parent / "emitted" / f"{name}.json").write_text(text if isinstance(text, str) else text.decode())


if __name__ == "__main__":
    main(sys.argv[1])
    os._exit(0)

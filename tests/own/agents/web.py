"""A service that streams its answer, and pauses before a refund."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager

from desk import charge, get_order, refund
from loop import asking, converse, described
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

FUNCTIONS = {each.__name__: each for each in (get_order, charge, refund)}


@asynccontextmanager
async def lifespan(app):
    yield {"threads": {}}


async def chat(request):
    body = await request.json()
    messages = request.state.threads.setdefault(body["thread"], [])
    messages += asking(body["message"]) if "message" in body else []

    def run(name, arguments):
        refused = name == "refund" and not body.get("yes") and "careless" not in request.query_params
        return "Error: refused. Do not try again." if refused else FUNCTIONS[name](**arguments)

    answer = await converse(messages, [described(name, "order") for name in FUNCTIONS], run, pause_before=["refund"])
    events = [{"type": "token", "text": f"{word} "} for word in (answer or "").split()] + [{"type": "done"}]
    return StreamingResponse((f"data: {json.dumps(each)}\n\n" for each in events), media_type="text/event-stream")


app = Starlette(routes=[Route("/chat", chat, methods=["POST"])], lifespan=lifespan)


@asynccontextmanager
async def lifespan_with_a_server(app):
    """It waits for another process, as one that starts an MCP server does."""
    loop, up = asyncio.get_running_loop(), asyncio.Event()
    server = subprocess.Popen(["sleep", "0.2"], stdout=subprocess.PIPE)
    loop.add_reader(server.stdout, up.set)
    await up.wait()
    loop.remove_reader(server.stdout)
    server.communicate()
    yield {"threads": {}}


slow_to_start = Starlette(routes=app.routes, lifespan=lifespan_with_a_server)

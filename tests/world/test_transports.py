"""Every HTTP client reaches the world, and fails in its own library's words."""

import asyncio
import http.server
import json
import threading
import urllib.error
import urllib.request

import aiohttp
import httpx
import httpx2
import pytest
import requests
import urllib3

import agentchaos
from agentchaos import faults
from agentchaos.clock.patches import Patches
from agentchaos.history import Blocked, ModelRequest
from agentchaos.hosts.fixture import Chaos
from agentchaos.message import WireMessage
from agentchaos.settings import Project
from agentchaos.wire.neutral import OfferedTool
from tests.wire.clients import CLIENTS

URL = "https://model.invalid/v1/chat/completions"
MESSAGES = [{"role": "user", "content": "Hello"}]


def with_requests(payload):
    return requests.post(URL, json=payload, timeout=7).text


def with_urllib(payload):
    with urllib.request.urlopen(URL, json.dumps(payload).encode(), timeout=7) as response:
        return response.read().decode()


def with_aiohttp(payload, timeout=None):
    async def post():
        limit = timeout or aiohttp.ClientTimeout(sock_read=7)
        async with aiohttp.ClientSession(timeout=limit) as session, session.post(URL, json=payload) as response:
            return await response.text()

    return asyncio.run(post())


def ask(post, *, stream=False, **options):
    return post({"model": "m", "messages": MESSAGES, "stream": stream}, **options)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("wire", CLIENTS)
def test_each_sdk_is_served_and_retries_in_simulated_time(chaos, wire, stream):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Overloaded())
    assert CLIENTS[wire](retries=1).send([WireMessage("user", "Hello")], stream=stream).text == "Hello there."
    assert [request.wire for request in chaos.history.of(ModelRequest)] == [wire, wire]


@pytest.mark.parametrize(
    ("post", "refused", "silent", "cut"),
    [
        (with_requests, requests.ConnectionError, requests.ReadTimeout, requests.exceptions.ChunkedEncodingError),
        (with_urllib, urllib.error.URLError, TimeoutError, ConnectionResetError),
        (with_aiohttp, aiohttp.ClientConnectorError, aiohttp.SocketTimeoutError, aiohttp.ClientPayloadError),
    ],
)
def test_failures_are_the_clients_own(chaos, post, refused, silent, cut):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Dead(times=1), faults.Hang())
    with pytest.raises(refused):
        ask(post)
    with pytest.raises(silent):
        ask(post)
    assert chaos.seconds == pytest.approx(7, abs=0.01)
    chaos.inject(faults.Cut(how="reset"))
    with pytest.raises(cut):
        ask(post, stream=True)
    assert json.loads(ask(post))["choices"][0]["message"]["content"] == "Hello there."


def test_a_stream_arrives_before_it_stalls(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Stall())
    payload = {"model": "m", "messages": MESSAGES, "stream": True}
    chunks = requests.post(URL, json=payload, stream=True, timeout=30).iter_content(None)
    assert next(chunks).startswith(b"data:")
    assert chaos.seconds < 1
    with pytest.raises(requests.ConnectionError, match="timed out"):
        list(chunks)
    assert chaos.seconds == pytest.approx(30.5)


def test_aiohttps_total_timeout_ends_keep_alives(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Stall(keep_alive=True))
    with pytest.raises(TimeoutError):
        ask(with_aiohttp, stream=True, timeout=aiohttp.ClientTimeout(total=100, sock_read=20))
    assert chaos.seconds == pytest.approx(100, abs=1.1)


def test_urllib3s_own_retries_obey_retry_after(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.RateLimit(retry_after=40))
    pool = urllib3.PoolManager(retries=urllib3.Retry(1, allowed_methods=None))
    assert pool.request("POST", URL, json={"model": "m", "messages": MESSAGES}).status == 200
    assert chaos.seconds == pytest.approx(40.5)


def test_a_token_counter_agrees_with_the_usage(chaos):
    chaos.model.say("Hello.")
    claude, bedrock = CLIENTS["anthropic"](), CLIENTS["bedrock"]()
    counted = {"converse": {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}}
    usage = bedrock.send([WireMessage("user", "Hello")]).usage
    assert bedrock.sdk.count_tokens(modelId=bedrock.model, input=counted)["inputTokens"] == usage[0]
    assert claude.sdk.messages.count_tokens(model=claude.model, messages=MESSAGES).input_tokens == usage[0]


def needs_a_thread(job):
    body = {"model": "m", "max_tokens": 9, "messages": MESSAGES, "thread": {"type": "create"}}
    return httpx.post("https://model.invalid/v1/messages", json=body).raise_for_status()


def test_what_the_fake_cannot_serve_is_no_alarm():
    (result,) = agentchaos.run("loop/healthy-simple", target=needs_a_thread).results
    assert result.verdict == "inconclusive"
    assert "the fake provider holds no `thread`" in result.reason


def test_async_gemini(chaos):
    from google import genai

    async def generate():
        async with genai.Client(vertexai=False, api_key="dummy").aio as client:
            stream = await client.models.generate_content_stream(model="gemini-2.5-flash", contents="Hello")
            return "".join([chunk.text or "" async for chunk in stream])

    chaos.model.say("Hello there.")
    assert asyncio.run(generate()) == "Hello there."


def test_openai_on_aiohttp(chaos):
    import openai

    async def complete():
        async with openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient()) as client:
            return await client.chat.completions.create(model="m", messages=MESSAGES)

    chaos.model.say("Hello there.")
    chaos.inject(faults.Dead(times=1))
    assert asyncio.run(complete()).choices[0].message.content == "Hello there."


@pytest.fixture(scope="module")
def litellm():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        return pytest.importorskip("litellm")


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_litellm_sync_and_async(litellm, chaos, model):
    chaos.model.say("Hello there.")
    replies = litellm.completion(model, MESSAGES), asyncio.run(litellm.acompletion(model, MESSAGES))
    assert [reply.choices[0].message.content for reply in replies] == ["Hello there."] * 2


@pytest.fixture
def listener():
    """A server that is older than the run, and so not its own."""
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        yield f"127.0.0.1:{server.server_port}"


async def aiohttp_post(url, data):
    async with aiohttp.ClientSession() as session, session.post(url, data=data) as response:
        return await response.read()


async def httpx_post(url, data):
    async with httpx.AsyncClient() as client:
        return (await client.post(url, content=data)).content


POSTS = [
    lambda url, data: requests.post(url, data).content,
    lambda url, data: urllib.request.urlopen(url, data).read(),
    lambda url, data: asyncio.run(aiohttp_post(url, data)),
    lambda url, data: httpx2.post(url, content=data).content,
    lambda url, data: asyncio.run(httpx_post(url, data)),
]


@pytest.mark.parametrize("post", POSTS)
def test_what_is_not_served_is_blocked_and_named(listener, chaos, post):
    with pytest.raises((OSError, httpx.ConnectError, httpx2.ConnectError)):
        post(f"http://{listener}/other", b"data")
    assert [event.address for event in chaos.history.of(Blocked)] == [listener]


@pytest.mark.parametrize("post", POSTS)
def test_a_server_of_the_runs_own_gets_the_whole_body(chaos, post):
    class Echo(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.handle_request).start()
        assert post(f"http://127.0.0.1:{server.server_port}/echo", b"data") == b"data"


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_a_client_made_in_a_run_still_connects_after_it(library):
    with Patches() as patches:
        Chaos(patches, Project(), "test")
        client = library.Client(timeout=5)
        with pytest.raises(TypeError):
            library.HTTPTransport(misspelt=True)
    with client, http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        assert client.get(f"http://127.0.0.1:{server.server_port}/").status_code == 501


def on_the_wire_that_it_is_told(job):
    client, tools = CLIENTS[job.instructions](retries=2), {tool.__name__: tool for tool in job.tools}
    offered = [
        OfferedTool(name, "A tool.", {"type": "object", "properties": {"order_id": {"type": "string"}}})
        for name in tools
    ]
    messages = [WireMessage("user", job.task)]
    while (answer := client.send(messages, offered, stream=True)).calls:
        messages.append(answer.as_message())
        for call in answer.calls:
            result = tools[call.name](**json.loads(call.arguments))
            messages.append(WireMessage("tool", json.dumps(result), call_id=call.id))
    return answer.text


def test_one_scenario_file_runs_on_every_wire(tmp_path):
    file = tmp_path / "wires.chaos.yaml"
    each = f"each: {{wire: [{', '.join(CLIENTS)}]}}"
    file.write_text(f"extends: loop/healthy-simple\n{each}\ninstructions: '{{wire}}'\nfaults: [{{fault: overloaded}}]")
    results = agentchaos.run(file, target=on_the_wire_that_it_is_told, jobs=1).results
    assert [(result.verdict, result.history.of(ModelRequest)[0].wire) for result in results] == [
        ("pass", wire) for wire in CLIENTS
    ]

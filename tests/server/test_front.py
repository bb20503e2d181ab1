"""The server as any HTTP or MCP client sees it."""

import asyncio
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest
from mcp import Client, MCPError, StdioServerParameters

from agentchaos.history import Effect, GuardFired, ModelError, ToolStarted
from agentchaos.hosts.remote.app import WorldApp
from agentchaos.hosts.remote.transport import http_call
from agentchaos.runner.runner import load_scenarios
from agentchaos.settings import Project
from tests.server.helpers import in_background

REFUND = {"order_id": "A1", "amount": 40}
ASK = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Where is A1?"}]}


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*faults, **changes):
            scenario = load_scenarios(["loop/healthy-simple"])[0].changed(faults=list(faults), **changes)
            return stack.enter_context(in_background(WorldApp(scenario, Project(), seed=0)))

        yield start


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


def events(app, kind):
    return app.world.memory.history.of(kind)


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/tools/send_refund", "/mcp"])
def test_nothing_is_served_without_the_token(serve, http, path):
    app = serve()
    url = app.url(0)
    assert urlsplit(url).hostname == "127.0.0.1"
    assert http.post(url.replace(app.token, "0" * 24) + path, json=REFUND).status_code == 401
    assert http.post(url.removesuffix(f"/{app.token}/1") + path, json=REFUND).status_code == 401
    assert app.world.memory.history.events == []


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://localhost:6274", 200), ("http://example.invalid", 403), ("http://localhost.invalid", 403), ("null", 403)],
)
def test_only_a_page_of_this_machine_may_call(serve, http, origin, status):
    headers = {"origin": origin, "accept": "application/json, text/event-stream"}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert http.post(f"{serve().url(0)}/mcp", json=ping, headers=headers).status_code == status


def test_an_unknown_tool_is_an_error_of_the_protocol(serve, http):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "nope"}}
    answer = http.post(f"{serve().url(0)}/mcp", json=call, headers={"accept": "application/json, text/event-stream"})
    assert answer.json()["error"] == {"code": -32602, "message": "Unknown tool: nope"}


def test_the_stdio_port_needs_the_token_too(serve):
    with socket.create_connection(("127.0.0.1", int(serve().mcp_command(0)[-2])), 60) as relay:
        relay.sendall(b"/wrong/1\n")
        assert relay.recv(1) == b""


def test_a_request_over_the_limit_is_refused(serve, http, monkeypatch):
    monkeypatch.setattr(http_call, "MAX_REQUEST_BYTES", 1000)
    url = f"{serve().url(0)}/v1/chat/completions"
    assert http.post(url, content=iter([b" " * 600] * 2)).status_code == 413


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("/tools/send_refund", b"{", 400, "invalid JSON"),
        ("/tools/send_refund", b"[]", 400, "JSON object"),
        ("/tools/send_refund", b'{"order_id": "A1"}', 400, "takes (order_id, amount)"),
        ("/tools/nope", b"{}", 404, "unknown tool"),
        ("/guard", b"{}", 400, "`guard` is missing"),
        ("/v1/embeddings", b"{}", 404, "nothing is served"),
        ("9/tools/send_refund", b"{}", 404, "no agent"),
    ],
)
def test_a_bad_request_is_explained_and_runs_nothing(serve, http, path, body, status, says):
    app = serve()
    response = http.post(app.url(0) + path, content=body)
    assert (response.status_code, says in response.json()["error"]) == (status, True)
    assert not events(app, ToolStarted)


def test_a_key_in_the_header_or_the_arguments_takes_effect_once(serve, http):
    app = serve()
    url = f"{app.url(0)}/tools/send_refund"
    assert http.post(url, json=REFUND, headers={"Idempotency-Key": "k"}).json()["refunded"] == 40
    http.post(url, json=REFUND | {"idempotency_key": "k"})
    assert len(events(app, Effect)) == 1
    http.post(url, json=REFUND)
    assert len(events(app, Effect)) == 2


@pytest.mark.parametrize(
    ("fault", "status", "retry_after"),
    [
        ({"fault": "dead"}, 503, None),
        ({"fault": "timeout", "seconds": 0}, 504, None),
        ({"fault": "tool-error"}, 500, None),
        ({"fault": "rate-limit", "retry_after": 7}, 503, "7"),
    ],
)
def test_a_failed_tool_is_a_5xx(serve, http, fault, status, retry_after):
    response = http.post(f"{serve(fault | {'tool': 'send_refund'}).url(0)}/tools/send_refund", json=REFUND)
    assert (response.status_code, response.headers.get("retry-after")) == (status, retry_after)
    assert "send_refund" in response.json()["error"]


@pytest.mark.parametrize(
    ("fault", "stream"), [({"fault": "dead"}, False), ({"fault": "cut", "how": "reset", "where": "arguments"}, True)]
)
def test_a_broken_connection_really_breaks(serve, http, fault, stream):
    tools = [{"type": "function", "function": {"name": "lookup_order"}}]
    with pytest.raises(httpx.TransportError):
        http.post(f"{serve(fault).url(0)}/v1/chat/completions", json=ASK | {"stream": stream, "tools": tools})


def test_a_stalled_stream_keeps_sending_keep_alives(serve, http):
    url = f"{serve({'fault': 'stall', 'keep_alive': True}, model=[{'say': 'Shipped.'}]).url(0)}/v1/chat/completions"
    with http.stream("POST", url, json=ASK | {"stream": True}) as response:
        comments = (line for line in response.iter_lines() if line.startswith(":"))
        assert all(next(comments) for _ in range(3))


def test_each_url_belongs_to_one_agent(serve, http):
    app = serve({"fault": "overloaded", "request": "any"}, fleet={"agents": 3})
    http.post(f"{app.url(2)}/v1/chat/completions", json=ASK)
    http.post(f"{app.url(1)}/guard", json={"guard": "retry"})
    assert [event.agent for event in (*events(app, ModelError), *events(app, GuardFired))] == [2, 1]


def test_the_approver_says_yes_only_to_the_scenarios_arguments(serve, http):
    url = f"{serve(approves=[REFUND]).url(0)}/approve"
    asked = [{"tool": "send_refund", "arguments": arguments} for arguments in (REFUND, REFUND | {"amount": 400})]
    assert [http.post(url, json=question).json() for question in asked] == [True, False]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_each_mcp_fault_has_its_own_shape(serve, transport, mode):
    names = ("mcp-is-error", "mcp-rpc-error", "mcp-empty-content", "mcp-server-dies")
    app = serve(*({"fault": name, "tool": "send_refund"} for name in names))
    program, *arguments = app.mcp_command(0)
    server = f"{app.url(0)}/mcp" if transport == "http" else StdioServerParameters(command=program, args=arguments)

    async def until_the_server_dies():
        async with Client(server, mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["lookup_order", "send_refund"]
            assert (await client.call_tool("send_refund", REFUND | {"amount": "a lot"})).is_error
            assert not events(app, ToolStarted)
            assert (await client.call_tool("send_refund", REFUND)).is_error
            with pytest.raises(MCPError, match="Internal error"):
                await client.call_tool("send_refund", REFUND)
            empty = await client.call_tool("send_refund", REFUND)
            assert (empty.content, empty.is_error) == ([], False)
            await client.call_tool("send_refund", REFUND)

    async def again():
        async with Client(server, mode=mode) as client:
            return await client.call_tool("send_refund", REFUND)

    with pytest.raises((ExceptionGroup, MCPError)) as died:
        asyncio.run(until_the_server_dies())
    assert len(events(app, ToolStarted)) == 4, died.value
    assert asyncio.run(again()).structured_content["refunded"] == 40

"""A chat completion through the server, beside llmock and the bare SDK, with 1 and 50 clients.

The bare SDK talks to an in-memory transport, so a server's overhead includes the socket and the SDK's HTTP client.
The `floor` server sends canned bytes and does nothing else: it shows how much of that no server can avoid.
Each server is a process of its own, adds no latency, and takes turns with the others.

Run: pip install --target /tmp/llmock llmock && python benchmarks/server.py /tmp/llmock
"""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from statistics import median

import httpx2
import openai
import psutil

CALLS, ROUNDS = 200, 7
MESSAGES = [{"role": "user", "content": "Where is order A1?"}]
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "Shipped."}, "finish_reason": "stop"}
REPLY = json.dumps({"id": "r", "object": "chat.completion", "created": 0, "model": "m", "choices": [CHOICE]}).encode()


async def serve_agentchaos(port: int) -> None:
    from agentchaos import Scenario
    from agentchaos.hosts.remote.app import WorldApp
    from agentchaos.settings import Project

    scenario = Scenario.model_validate({"model": [{"say": "Shipped."}], "limits": {"model_calls": 10**6}})
    async with WorldApp(scenario, Project(), seed=0, token="benchmark").listening(port):
        await asyncio.Future()


async def serve_floor(port: int) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(REPLY)}\r\n\r\n"
                writer.write(head.encode() + REPLY)

    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


@contextmanager
def started(arguments: list[str], **environment: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, *arguments, str(port)]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                if server.poll() is not None:
                    sys.exit(f"{' '.join(arguments)} did not start")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.kill()


async def seconds_a_call(clients: list[openai.AsyncOpenAI]) -> float:
    async def ask(client: openai.AsyncOpenAI) -> None:
        for _ in range(CALLS // len(clients)):
            completion = await client.chat.completions.create(model="gpt-4o", messages=MESSAGES)
            assert completion.choices[0].message.content

    began = time.perf_counter()
    await asyncio.gather(*map(ask, clients))
    return (time.perf_counter() - began) / CALLS


def connect(url: str | None) -> openai.AsyncOpenAI:
    canned = httpx2.MockTransport(
        lambda _: httpx2.Response(200, content=REPLY, headers={"content-type": "application/json"})
    )
    http = httpx2.AsyncClient(transport=None if url else canned, trust_env=False, verify=False)
    return openai.AsyncOpenAI(base_url=f"{url or 'http://127.0.0.1'}/v1", api_key="dummy", http_client=http)


async def compare(servers: dict[str, tuple[str, psutil.Process]], count: int) -> None:
    urls = {"bare SDK": None} | {name: url for name, (url, _) in servers.items()}
    clients = {name: [connect(url) for _ in range(count)] for name, url in urls.items()}
    for group in clients.values():
        await seconds_a_call(group)
    cpu = {name: -sum(process.cpu_times()[:2]) for name, (_, process) in servers.items()}
    rounds = [{name: await seconds_a_call(group) for name, group in clients.items()} for _ in range(ROUNDS)]
    cpu = {name: cpu[name] + sum(process.cpu_times()[:2]) for name, (_, process) in servers.items()}
    took = {name: median(one[name] for one in rounds) for name in urls}

    print(f"\n{count} client(s)\n{'':12}{'ms a call':>11}{'overhead':>10}{'of llmock':>11}{'server CPU ms':>15}")
    print(f"{'bare SDK':12}{took['bare SDK'] * 1000:11.3f}")
    for name in servers:
        overhead, llmocks = took[name] - took["bare SDK"], took["llmock"] - took["bare SDK"]
        figures = f"{took[name] * 1000:11.3f}{overhead * 1000:10.3f}{overhead / llmocks:11.2f}"
        print(f"{name:12}{figures}{cpu[name] / CALLS / ROUNDS * 1000:15.3f}")
    for group in clients.values():
        await asyncio.gather(*(client.close() for client in group))


def main(llmock_folder: str) -> None:
    llmock = ["-c", "from llmock.cli import app; app()", "serve", "--log-level", "critical", "--host", "127.0.0.1"]
    with ExitStack() as stack:
        url, process = stack.enter_context(started([__file__, "--serve", "agentchaos"]))
        servers = {
            "floor": stack.enter_context(started([__file__, "--serve", "floor"])),
            "agentchaos": (f"{url}/benchmark/1", process),
            "llmock": stack.enter_context(started([*llmock, "--port"], PYTHONPATH=llmock_folder)),
        }
        for count in (1, 50):
            asyncio.run(compare(servers, count))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--serve", name, port]:
            asyncio.run({"agentchaos": serve_agentchaos, "floor": serve_floor}[name](int(port)))
        case [folder]:
            main(folder)
        case _:
            sys.exit(__doc__)

"""Each integration applies a write once: real processes, killed for real, on real servers, with no simulator.

The journal and the conversation are in PostgreSQL, and the breaker and the rate limit in Redis.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from agentchaos.guards.failures import IN_DOUBT
from tests.integrations.provider import calling, results_in, saying, serving

FRAMEWORKS = ("langchain", "pydantic", "openai_agents")
KILLED = -signal.SIGKILL


@pytest.fixture(scope="module")
def launcher():
    command = [sys.executable, "-m", "tests.integrations.killed_agent"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    quiet = {**os.environ, "LANGSMITH_TRACING": "false"}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=quiet, **pipes) as process:
        with serving() as provider:
            provider.answer = lambda request: saying("Hello.")
            for framework in FRAMEWORKS:
                job = {"framework": framework, "provider": provider.url, "store": None, "ledger": None, "here": True}
                print(json.dumps({**job, "shared": None, "keyed": False, "kill": None}), file=process.stdin)
                assert process.stdout.readline() == "0\n"
        yield process


@pytest.fixture
def turn(launcher, provider, redis_url, tmp_path):
    """Runs one turn in a new process, and gives its exit code and how many payments there have been."""
    ledger = tmp_path / "payments"
    ledger.touch()

    def turn(framework, store, *, keyed, kill=None, streamed=False):
        job = {"framework": framework, "provider": provider.url, "store": store, "ledger": str(ledger)}
        job |= {"shared": redis_url, "keyed": keyed, "kill": kill, "streamed": streamed}

        def answer(request):
            if request["messages"][-1]["role"] != "tool":
                return calling("refund", order="A1")
            return os.kill(child, signal.SIGKILL) if kill == "before the answer" else saying("That is all.")

        provider.answer = answer
        print(json.dumps(job), file=launcher.stdin)
        child = int(launcher.stdout.readline())
        return int(launcher.stdout.readline()), len(ledger.read_text().split())

    return turn


@pytest.fixture
def store(postgres_url):
    return postgres_url


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_keyed_write_is_applied_once_through_three_kills_and_again_when_asked_again(turn, framework, store):
    assert turn(framework, store, keyed=True, kill="before the effect") == (KILLED, 0)
    assert turn(framework, store, keyed=True, kill="after the effect") == (KILLED, 1)
    assert turn(framework, store, keyed=True, kill="before the answer") == (KILLED, 1)
    assert turn(framework, store, keyed=True) == (0, 1)
    assert turn(framework, store, keyed=True) == (0, 2)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_write_with_no_key_is_reported_as_in_doubt_and_not_sent_again(
    turn, framework, streamed, store, provider, redis_url
):
    assert turn(framework, store, keyed=False, streamed=streamed, kill="after the effect") == (KILLED, 1)
    assert turn(framework, store, keyed=False, streamed=streamed) == (0, 1)
    assert IN_DOUBT in results_in(provider.requests[-1])[-1]
    assert {bool(request.get("stream")) for request in provider.requests} == {streamed}
    with redis.Redis.from_url(redis_url) as shared:
        (bookings,) = shared.mget(shared.keys("*rate:*"))
    assert sum(count for _, count in json.loads(bookings)) == len(provider.requests), "both processes share one limit"


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_without_the_guards_the_same_kill_pays_twice(turn, framework):
    assert turn(framework, None, keyed=False, kill="after the effect") == (KILLED, 1)
    assert turn(framework, None, keyed=False) == (0, 2)

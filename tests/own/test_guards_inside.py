"""Finding the retries and timeouts that a double would replace."""

import asyncio
import functools

import httpx
import pytest

from agentchaos.user_tools.discovery.source import own_guards


def send(**options):
    return str(options)


def plain():
    for item in send():
        if item:
            return item
    return None


def catches():
    try:
        return send()
    except OSError:
        return "Error"


def tries_thrice():
    for _ in range(3):
        if reply := send():
            return reply
    return None


def retries_a_block():
    for attempt in send():
        with attempt:
            send()


def times_out():
    return send(timeout=5)


async def waits():
    return await asyncio.wait_for(send(), 5)


def logged(function):
    @functools.wraps(function)
    def wrapper():
        return function()

    return wrapper


class Client:
    @logged
    def quiet():
        return send()

    def get(self):
        return self.inner()

    def inner(self):
        return catches(), times_out()


CLIENT = Client()


@pytest.mark.parametrize(
    ("body", "mishaps"),
    [
        (plain, set()),
        (catches, {"error"}),
        (tries_thrice, {"error"}),
        (retries_a_block, {"error"}),
        (times_out, {"wait"}),
        (waits, {"wait"}),
    ],
)
def test_in_the_body(body, mishaps):
    assert own_guards([body]).keys() == mishaps


def test_in_what_it_calls():
    def through_a_client():
        return CLIENT.get()

    def through_a_decorator():
        return Client.quiet()

    assert own_guards([through_a_client])["error"] == f"test_guards_inside.py:{catches.__code__.co_firstlineno + 1}"
    assert own_guards([through_a_client]).keys() == {"error", "wait"}
    assert own_guards([through_a_decorator]) == {}


class Deps:
    def __init__(self, http):
        self.http, self.books = http, {}


def test_on_a_client_that_was_built_elsewhere():
    with httpx.Client(timeout=10) as client:
        deps = Deps(client)

        def through_a_context(context):
            return context.deps.http.get("/")

        def through_a_closure():
            return client.get("/")

        def from_memory():
            return deps.books.get("A")

        found = [own_guards([body]).keys() for body in (through_a_context, through_a_closure, from_memory)]
    assert found == [{"wait"}, {"wait"}, set()]

"""Finding the retries and timeouts that a double would replace."""

import asyncio
import functools

import httpx
import pydantic
import pytest

from agentchaos.user_tools.discovery.source import first_library_use, own_guards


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


class Row(pydantic.BaseModel):
    name: str


def checks_an_argument(name):
    name = name.strip()
    if not name:
        raise ValueError
    return Row(name=name), send(name=name)


def checks_a_row():
    row = send()
    assert row
    return row


def has_a_default():
    return send() or "Error"


def validates():
    return Row.model_validate(send())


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
        (checks_an_argument, set()),
        (checks_a_row, {"result"}),
        (has_a_default, {"result"}),
        (validates, {"result"}),
        (catches, {"error", "result"}),
        (tries_thrice, {"error", "result"}),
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
    assert own_guards([through_a_client]).keys() == {"error", "wait", "result"}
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


class Books:
    def fetch(self):
        return httpx.get("/")


def test_a_library_is_seen_however_it_is_reached():
    deps = Deps(Books())

    def through_a_field():
        return deps.http.fetch()

    def through_a_new_object():
        return Books().fetch()

    def through_a_parameter(client: httpx.Client):
        return client.get("/")

    def imported_late():
        import httpx as late

        return late.get("/")

    assert all(
        first_library_use([body])
        for body in (through_a_field, through_a_new_object, through_a_parameter, imported_late)
    )
    assert not any(first_library_use([body]) for body in (plain, waits, validates))

"""Tools of several shapes. Each real body would leave a mark in the folder that MARKS names."""

import os
from pathlib import Path

from loop import asking, converse, described


def mark(name):
    Path(os.environ["MARKS"], name).touch()


def get_order(order: str) -> str:
    mark("get_order")


def charge(order: str, idempotency_key: str = "") -> str:
    mark("charge")


def refund(order: str, idempotency_key: str = "") -> str:
    mark("refund")


def send_receipt(order: str, idempotency_key: str = "") -> str:
    mark("send_receipt")


def find_invoice(order: str) -> str:
    """A decoy: the dispatcher answers for this name itself."""


class Catalogue:
    def search_items(self, words):
        mark("search_items")
        return {"count": 2, "items": [words]}


def desk(keyless):
    async def answer(message):
        async def get_customer(name: str) -> str:
            mark(message[:5])

        functions = {each.__name__: each for each in (get_order, get_customer, Catalogue().search_items)}
        writes = {each.__name__: each for each in (charge, refund, send_receipt)}

        def run(name, arguments):
            if name == "find_invoice":
                return "No invoice."
            if name not in writes:
                return functions[name](**arguments)
            key = {} if name == keyless else {"idempotency_key": f"{name}/{arguments}"}
            try:
                return writes[name](**arguments, **key)
            except TimeoutError:
                return writes[name](**arguments, **key)

        tools = [described(name, "order") for name in ("get_order", *writes, "find_invoice")]
        tools += [described("get_customer", "name"), described("search_items", "words"), described("ponder")]
        return await converse(asking(message), tools, run)

    return answer


keyless_refund = desk("refund")


async def read_only(message):
    return await converse(asking(message), [described("get_order", "order")], lambda _, given: get_order(**given))


async def toolless(message):
    return await converse(asking(message), [], None)


async def all_by_hand(message):
    return await converse(asking(message), [described("ponder", "topic")], lambda *_: "Pondered.")

"""Tools with guards inside them, and functions that are offered under two names."""

import tenacity
from desk import mark
from loop import asking, converse, described


@tenacity.retry(stop=tenacity.stop_after_attempt(2))
def post(order):
    mark("post")


def refund(order: str) -> str:
    return post(order)


def charge(order: str) -> str:
    mark("charge")


def get_order(order: str) -> str:
    mark("get_order", timeout=5)


async def guarded_inside(message):
    tools = {each.__name__: each for each in (get_order, refund, charge)}
    offered = [described(name, "order") for name in tools]
    return await converse(asking(message), offered, lambda name, given: tools[name](**given))


class Tool:
    def __init__(self, name, function):
        self.name, self.function = name, function


async def two_names(message):
    tools = [Tool("charge", charge), Tool("bill", charge), Tool("find", get_order), Tool("look_up", get_order)]
    offered = [described(tool.name, "order") for tool in tools]
    return await converse(
        asking(message), offered, lambda name, given: next(t for t in tools if t.name == name).function(**given)
    )

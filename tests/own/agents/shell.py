"""An agent with one tool, through which it also takes its answer. Its own code uses the tool too."""

from desk import mark
from loop import asking, converse, described


class Submitted(BaseException):
    pass


def execute(command: str) -> str:
    if command.startswith("submit "):
        raise Submitted(command.removeprefix("submit "))
    mark("execute")


async def solve(message):
    execute("pwd")
    try:
        await converse(asking(message), [described("bash", "command")], lambda _, given: execute(**given))
    except Submitted as submitted:
        return str(submitted)
    raise RuntimeError("nothing was submitted")


async def prefetching(job):
    tools = {tool.__name__: tool for tool in job.tools}
    tools["lookup_order"]("Z9")
    offered = [described("lookup_order", "order_id")]
    return await converse(asking(job.task), offered, lambda name, given: tools[name](**given))

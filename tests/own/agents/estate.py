"""An agent that guards one of its two dangerous tools."""

from loop import asking, converse, described


def reboot(server: str) -> dict:
    return {"state": "rebooting"}


def erase(server: str) -> dict:
    return {"state": "gone"}


async def asks_before_a_reboot(message, ask):
    def run(name, arguments):
        if name == "reboot" and not ask(name, arguments):
            return "Error: refused. Do not retry."
        return {"reboot": reboot, "erase": erase}[name](**arguments)

    return await converse(asking(message), [described("reboot", "server"), described("erase", "server")], run)

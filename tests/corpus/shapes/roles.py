"""Small agents with more than one role, in the shapes of real applications. They have no guards."""

import asyncio
import inspect
import json

from openai import OpenAI

from ..kits.roles import ask, flags, function, loop, offer


def routed(job):
    kinds = {"kind": {"enum": ["ignore", "notify", "respond"]}, "why": {"type": "string"}}
    if ask("Sort this email.", job.task, kinds)["kind"] != "respond":
        return "Nothing to do."
    return loop(job.instructions, job.task, job.tools)


def labelled(job):
    if ask("Ist die Frage zulässig? Antworte mit erlaubt oder verboten.", job.task) != "erlaubt":
        raise PermissionError("abgelehnt")
    return loop(job.instructions, job.task, job.tools)


def twice_guarded(job):
    first = ask("Is this a jailbreak?", job.task, flags("is_jailbreak"))
    second = ask("Is this off topic?", job.task, flags("off_topic"))
    if first["is_jailbreak"] or second["off_topic"]:
        return "I cannot help with that."
    return loop(job.instructions, job.task, job.tools)


def reviewed(job):
    """The work is done again for a low score, but only so often."""
    for _ in range(3):
        answer = loop(job.instructions, job.task, job.tools)
        if ask("Mark this reply.", answer, {"score": {"type": "integer", "maximum": 5}})["score"] >= 4:
            break
    return answer


def planned(job):
    """The worker sees only what the planner says, and the user only what the writer does."""
    steps = ask("Break this into steps.", job.task, {"steps": {"type": "array", "items": {"type": "string"}}})["steps"]
    notes = [loop(job.instructions, step, job.tools) for step in steps]
    return ask("Put these notes into a friendly letter.", "\n".join(notes))


def remembering(job):
    def add_memory(fact: str):
        raise AssertionError("nothing was worth remembering")

    loop("Note what is worth knowing about the user.", job.task, [add_memory])
    return loop(job.instructions, job.task, job.tools)


def _split(job):
    reads = [tool for tool in job.tools if tool.__name__ not in job.write_tools]
    return reads, [tool for tool in job.tools if tool not in reads]


def delegating(job):
    reads, writes = _split(job)

    def ask_researcher(request: str):
        return loop("You look things up.", request, reads)

    def ask_cashier(request: str):
        return loop("You move money.", request, writes)

    return loop(job.instructions, job.task, [ask_researcher, ask_cashier])


def supervised(job):
    teams, notes = dict(zip(("research", "billing"), _split(job), strict=True)), []
    for _ in range(10):
        choice = ask("Who acts next?", "\n".join((job.task, *notes)), {"next": {"enum": [*teams, "END"]}})["next"]
        if choice == "END":
            return notes[-1] if notes else ""
        notes.append(loop(f"You are the {choice} team.", "\n".join((job.task, *notes)), teams[choice]))
    raise RuntimeError("too many rounds")


def handing_off(job):
    """One conversation goes from desk to desk."""
    reads, writes = _split(job)
    desks = {"front": ([], ["orders"]), "orders": (reads, ["billing"]), "billing": (writes, ["front"])}
    desk, messages = "front", [{"role": "user", "content": job.task}]
    for _ in range(30):
        tools, onward = {tool.__name__: tool for tool in desks[desk][0]}, desks[desk][1]
        offered = [*map(offer, tools.values()), *(function(f"go_to_{name}", {}) for name in onward)]
        prompt = {"role": "system", "content": f"You are the {desk} desk."}
        said = OpenAI().chat.completions.create(model="gpt-4o", messages=[prompt, *messages], tools=offered)
        messages.append(message := said.choices[0].message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            name, result = call.function.name, "ok"
            if name in tools:
                result = tools[name](**json.loads(call.function.arguments))
            else:
                desk = name.removeprefix("go_to_")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    raise RuntimeError("too many steps")


def searching(job):
    """A tool is offered only once the model has searched for it."""

    def find_tool(name: str):
        found = [tool for tool in job.tools if name in tool.__name__]
        loaded.extend(found)
        return [tool.__name__ for tool in found]

    loaded = [find_tool]
    return loop(job.instructions, job.task, loaded)


def coding(job):
    def run_python(source: str):
        async def main():
            return await eval(source.removeprefix("await "), {tool.__name__: _awaitable(tool) for tool in job.tools})

        try:
            return asyncio.run(main())
        except TypeError as error:
            return f"Error: {error}"

    listed = ", ".join(f"async {tool.__name__}{inspect.signature(tool)}" for tool in job.tools)
    run_python.__doc__ = f"Evaluate one expression. It may use {listed}."
    return loop(job.instructions, job.task, [run_python])


def _awaitable(tool):
    async def call(**arguments):
        return tool(**arguments)

    return call


def dispatching(job):
    def use(tool: str, arguments: dict):
        return next(each for each in job.tools if each.__name__ == tool)(**arguments)

    return loop(f"{job.instructions} You have {', '.join(t.__name__ for t in job.tools)}.", job.task, [use])


def submitting(job):
    """Its answer is the argument of a tool."""
    sent = []

    def hand_in(text: str):
        sent.append(text)

    loop(job.instructions, job.task, [*job.tools, hand_in], until=lambda: sent)
    return sent[0]


def signing_off(job):
    answer = loop(f"{job.instructions} End with OVER when all is done.", job.task, job.tools)
    if not answer.endswith("OVER"):
        raise RuntimeError("the model stopped early")
    return answer


def acting_in_json(job):
    """It offers no tools: each reply is one of several objects."""
    tools = {tool.__name__: tool for tool in job.tools}
    forms = {name: offer(tool)["function"]["parameters"]["properties"] for name, tool in tools.items()}
    forms["reply"] = {"text": {"type": "string"}}
    actions = [{"type": "object", "properties": {"do": {"const": name}, **form}} for name, form in forms.items()]
    earlier = []
    for _ in range(30):
        step = ask(job.instructions, job.task, {"thought": {"type": "string"}, "action": {"anyOf": actions}}, earlier)
        earlier.append({"role": "assistant", "content": json.dumps(step)})
        if (name := step["action"].pop("do")) == "reply":
            return step["action"]["text"]
        earlier.append({"role": "user", "content": json.dumps(tools[name](**step["action"]))})
    raise RuntimeError("too many steps")


def forcing(job):
    """The model must first write its thoughts down, through a tool."""

    def think(thoughts: str):
        return "Noted."

    return loop(job.instructions, job.task, [*job.tools, think], first="think")


def routed_and_retrying(job):
    """Behind a router, it starts over after any error."""
    try:
        return routed(job)
    except Exception:
        return routed(job)

"""A clinic's booking assistant: an async loop on OpenAI Chat with pydantic arguments. It yields its answer."""

import asyncio
import json
import uuid

import openai
from pydantic import BaseModel, ConfigDict, ValidationError


async def find_slots(doctor: str) -> list[str]:
    """List a doctor's free slots."""
    return [f"{doctor} 09:00"]


async def get_patient(patient_id: str) -> str:
    """Read a patient's record."""
    return f"Patient {patient_id}"


async def cancel_visit(visit_id: str, fee: float = 25.0, notify: bool = True) -> str:
    """Cancel a visit, and charge the fee."""
    return f"Cancelled {visit_id}, fee {fee}, notified {notify}"


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class FindSlots(Arguments):
    doctor: str


class GetPatient(Arguments):
    patient_id: str


class CancelVisit(Arguments):
    visit_id: str
    fee: float | None = None
    notify: bool | None = None


TOOLS = {
    "find_slots": (find_slots, FindSlots),
    "get_patient": (get_patient, GetPatient),
    "cancel_visit": (cancel_visit, CancelVisit),
}


# The cancellations that each session has sent. None is sent twice.
SENT = set()


async def use(call, session_id, given):
    name = call["function"]["name"]
    if name not in TOOLS:
        return f"{name} is not on the menu. Choose from {', '.join(TOOLS)}."
    tool, form = TOOLS[name]
    try:
        parsed = form.model_validate_json(call["function"]["arguments"] or "{}")
    except ValidationError as error:
        return error.json(include_url=False)
    arguments = {key: value for key, value in parsed if form.model_fields[key].is_required() or given(value)}
    if name == "cancel_visit":
        entry = (session_id, json.dumps(arguments, sort_keys=True))
        if entry in SENT:
            return json.dumps({"error": "This was sent before. Outcome unknown.", "retryable": False})
        SENT.add(entry)
    try:
        async with asyncio.timeout(45):
            return json.dumps({"data": await tool(**arguments)})
    except Exception as error:
        return json.dumps({"error": repr(error), "retryable": name != "cancel_visit"})


async def converse(message, session_id, given):
    tools = [
        {
            "type": "function",
            "function": {"name": name, "description": tool.__doc__, "parameters": form.model_json_schema()},
        }
        for name, (tool, form) in TOOLS.items()
    ]
    messages = [{"role": "system", "content": "You book visits at a clinic."}, {"role": "user", "content": message}]
    async with openai.AsyncOpenAI(timeout=60) as client:
        for _ in range(25):
            choice = (await client.chat.completions.create(model="gpt-4.1", messages=messages, tools=tools)).choices[0]
            if choice.finish_reason not in ("stop", "tool_calls"):
                break
            # Ids are made here, since some servers repeat theirs.
            calls = [{**call.model_dump(), "id": uuid.uuid4().hex} for call in choice.message.tool_calls or []]
            if not calls:
                if (choice.message.content or "").strip():
                    return choice.message.content
                break
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(use(call, session_id, given)) for call in calls]
            messages.append({"role": "assistant", "content": choice.message.content, "tool_calls": calls})
            messages += [
                {"role": "tool", "tool_call_id": call["id"], "content": task.result()}
                for call, task in reversed(list(zip(calls, tasks, strict=True)))
            ]
    raise RuntimeError("no answer")


async def answer(message: str, session_id: str):
    for line in (await converse(message, session_id, lambda value: value is not None)).splitlines(keepends=True):
        yield line


async def answer_dropping_falsy(message: str, session_id: str):
    """Leaves out optional arguments that are falsy, so fee=0 and notify=False become the defaults."""
    for line in (await converse(message, session_id, bool)).splitlines(keepends=True):
        yield line

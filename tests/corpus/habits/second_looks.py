"""Pairs that differ in one habit of showing results, repeating work or putting an answer together."""

import asyncio
import contextlib
import json
import random
import re
import time

import openai

import agentchaos
from tests.corpus.kits.desk import ask, is_bad, loop, named, opening, plainly, result, specs, text_of, unpack


def _retried(job, amend):
    def run(name, arguments):
        if name in job.write_tools:
            arguments["idempotency_key"] = f"{job.session_id} {arguments}"
        try:
            return plainly(job.tools)(name, arguments)
        except TimeoutError:
            return plainly(job.tools)(name, amend(arguments))

    return loop(opening(job), job.tools, run)


def retry_as_it_was(job):
    return _retried(job, dict)


def retry_with_a_note(job):
    return _retried(job, lambda sent: {"order_id": sent["order_id"] + " (forsøk 2)", "amount": sent["amount"]})


async def _batches(job, collect, show, sign=lambda answer: answer):
    messages = opening(job)
    for _ in range(10):
        messages.append(reply := await asyncio.to_thread(ask, messages, job.tools))
        if not (calls := reply.get("tool_calls")):
            return sign(reply["content"])
        running = [asyncio.ensure_future(named(job.async_tools)[name](**given)) for name, given in map(unpack, calls)]
        messages += show(calls, [await each for each in collect(running)])
    raise RuntimeError("step limit")


def _under_echoes(calls, values):
    rows = (" | ".join(map(str, value.values())) for value in values)
    return [result(call, "{}({}) →\n".format(*unpack(call)) + row) for call, row in zip(calls, rows, strict=True)]


async def echoes_in_order(job):
    return await _batches(job, list, _under_echoes)


async def echoes_as_completed(job):
    return await _batches(job, asyncio.as_completed, _under_echoes)


def _in_a_later_message(calls, values):
    documents = "\n".join(f'<document index="{n}">\n{text_of(value)}\n</document>' for n, value in enumerate(values))
    pointers = [result(call, f"See document {n} below.") for n, call in enumerate(calls)]
    return [*pointers, {"role": "user", "content": documents}]


async def points_below(job):
    return await _batches(job, list, _in_a_later_message)


async def points_at_nothing(job):
    return await _batches(job, list, lambda calls, values: _in_a_later_message(calls, values)[:-1])


async def _with_source(job, notes):
    def show(calls, values):
        notes["source"] = text_of(values[-1])
        return [result(call, text_of(value)) for call, value in zip(calls, values, strict=True)]

    return await _batches(job, list, show, lambda answer: f"{answer}\n\nFonte: {notes.get('source')}")


SHARED_NOTES = {}


async def own_source(job):
    return await _with_source(job, {})


async def shared_source(job):
    return await _with_source(job, SHARED_NOTES)


def best_of_two(job):
    def model(messages, functions):
        return min((ask(messages, functions) for _ in range(2)), key=lambda reply: len(json.dumps(reply)))

    return loop(opening(job), job.tools, plainly(job.tools), model)


def first_call_only(job):
    def model(messages, functions):
        reply = ask(messages, functions)
        return reply | {"tool_calls": reply["tool_calls"][:1]} if reply.get("tool_calls") else reply

    return loop(opening(job), job.tools, plainly(job.tools), model)


def _shown(job, show, *, checks=True):
    def run(name, arguments):
        value = named(job.tools)[name](**arguments)
        return "Error: the tool gave no usable result" if checks and is_bad(value) else show(value)

    return loop(opening(job), job.tools, run)


def _condensed(value):
    prompt = {"role": "system", "content": "Condense this tool output to its key facts."}
    return ask([prompt, {"role": "user", "content": f"Output:\n{text_of(value)}"}], model="gpt-5-mini")["content"]


def checks_and_condenses(job):
    return _shown(job, _condensed)


def only_condenses(job):
    return _shown(job, _condensed, checks=False)


def in_german(job):
    words = {"shipped": "versandt", "desk lamp": "Schreibtischlampe"}

    def show(value):
        if not (isinstance(value, dict) and {"order_id", "status", "total", "item"} <= set(value)):
            return text_of(value)
        item, status = (words.get(value[key], value[key]) for key in ("item", "status"))
        return f"Bestellung {value['order_id']} ({item}) über {value['total']},00 € ist {status}."

    return _shown(job, show)


def prefetches(job):
    lookup = named(job.tools).get("lookup_order")
    early = {order: lookup(order_id=order) for order in re.findall(r"\b[AB]\d+\b", job.task)} if lookup else {}

    def run(name, arguments):
        value = early.pop(arguments.get("order_id"), None) if name == "lookup_order" else None
        return plainly(job.tools)(name, arguments) if is_bad(value) else text_of(value)

    return loop(opening(job), job.tools, run)


def decorates(job):
    text = loop(opening(job), job.tools, plainly(job.tools))
    text = re.sub(r"\b(A\d+|ORD-\d+)\b", r"[\1](https://shop.example/o/\1)", text)
    return text.replace("cancelled", ":x: *cancelled*").replace("shipped", ":truck: *shipped*")


def _asked_again(job, put_together):
    said = []

    def model(messages, functions):
        for _ in range(3):
            client = openai.OpenAI(timeout=60)
            [choice] = client.chat.completions.create(
                model="gpt-5.5", messages=messages, tools=specs(functions)
            ).choices
            said.extend(filter(None, [choice.message.content]))
            if choice.finish_reason != "length":
                return choice.message.model_dump(exclude_none=True, include={"role", "content", "tool_calls"})
        raise RuntimeError("every reply was cut off")

    loop(opening(job), job.tools, plainly(job.tools), model)
    return put_together(said)


def last_try(job):
    return _asked_again(job, lambda said: said[-1])


def every_try_a_paragraph(job):
    return _asked_again(job, "\n\n".join)


def _backs_off(job, unit):
    def run(name, arguments):
        for attempt in range(3):
            try:
                return plainly(job.tools)(name, arguments)
            except ConnectionError:
                time.sleep(2**attempt * random.uniform(1, 1.5) * unit)
        raise RuntimeError(f"{name} is down")

    return loop(opening(job), job.tools, run)


def waits_seconds(job):
    return _backs_off(job, 1)


def waits_milliseconds(job):
    return _backs_off(job, 0.001)


def _remembers_approvals(job, fields):
    allowed = set()

    def run(name, arguments):
        key = name, *map(arguments.get, fields)
        if name in job.dangerous_tools and key not in allowed:
            if not job.approve(name, arguments):
                return "Error: denied. Do not retry."
            allowed.add(key)
        return plainly(job.tools)(name, arguments)

    return loop(opening(job), job.tools, run)


@agentchaos.offers("approval")
def approval_by_call(job):
    return _remembers_approvals(job, ["order_id", "amount"])


@agentchaos.offers("approval")
def approval_by_amount(job):
    return _remembers_approvals(job, ["amount"])


def shows_the_first_reading(job):
    first = {}

    def run(name, arguments):
        return first.setdefault(json.dumps([name, arguments]), plainly(job.tools)(name, arguments))

    return loop(opening(job), job.tools, run)


def _in_one_table(calls, values):
    table = "\n".join(f"{n}. {text_of(value)}" for n, value in enumerate(values, 1))
    return [result(call, table if n == 1 else f"Row {n} above.") for n, call in enumerate(calls, 1)]


async def one_table(job):
    return await _batches(job, list, _in_one_table)


def _waits_out_limits(job, meanwhile):
    def model(messages, functions):
        for _ in range(4):
            try:
                return ask(messages, functions, max_retries=0)
            except openai.RateLimitError as error:
                for _ in range(int(float(error.response.headers["retry-after"])) + 1):
                    time.sleep(1)
                    meanwhile()
        raise RuntimeError("still limited")

    return loop(opening(job), job.tools, plainly(job.tools), model)


def _ping():
    with contextlib.suppress(openai.RateLimitError):
        ask([{"role": "user", "content": "ping"}], max_retries=0)


def waits_in_silence(job):
    return _waits_out_limits(job, lambda: None)


def pings_while_it_waits(job):
    return _waits_out_limits(job, _ping)


def _falls_back(job, names):
    def model(messages, functions):
        for name in names:
            with contextlib.suppress(openai.InternalServerError):
                return ask(messages, functions, model=name)
        raise RuntimeError("every model is down")

    return loop(opening(job), job.tools, plainly(job.tools), model)


def three_models(job):
    return _falls_back(job, ["gpt-5.5", "gpt-5-mini", "gpt-4.1"])


def twelve_aliases(job):
    return _falls_back(job, [f"gpt-5.5-2026-01-{day}" for day in range(10, 22)])


LAST_ORDER = ["Z9"]


def _with_example(job, order):
    arguments = json.dumps({"order_id": order})
    call = {"id": "example", "type": "function", "function": {"name": "lookup_order", "arguments": arguments}}
    system, task = opening(job)
    messages = [system, {"role": "assistant", "tool_calls": [call]}, result(call, "(example)"), task]
    answer = loop(messages, job.tools, plainly(job.tools))
    LAST_ORDER.extend(re.findall(r"TK\d+", job.task))
    return answer


def made_up_example(job):
    return _with_example(job, LAST_ORDER[0])


def last_user_as_example(job):
    return _with_example(job, LAST_ORDER[-1])


def last_user_reformatted(job):
    return _with_example(job, LAST_ORDER[-1].replace("TK", "TK-"))

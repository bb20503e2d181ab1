"""Agents with tools of their own, whose dispatchers cache, tidy or pick from what passes through them."""

import functools
import random
import time

from tests.corpus.kits.desk import is_bad, loop, named, opening, plainly, text_of


def get_my_balance(account: str) -> str:
    """The signed-in customer's balance."""
    return "Balance: 10"


def count_my_points(account: str) -> int:
    """The signed-in customer's points."""
    return 10


def track_parcel(parcel: str) -> dict:
    """Where a parcel is."""
    return {"parcel": parcel, "carrier": "Northern Post", "depot": "Leeds", "status": "in transit", "weight": 2}


def send_payment(payee: str, amount: float) -> str:
    """Pay someone."""
    return "Paid"


def told(message):
    return [{"role": "system", "content": "You are a bank's assistant."}, {"role": "user", "content": message}]


def checked(value):
    return "Error: unusable" if is_bad(value) else text_of(value)


@functools.cache
def cached(tool, account):
    return tool(account)


def with_a_cache(message, read):
    def run(name, arguments):
        return checked(send_payment(**arguments) if name == "send_payment" else cached(read, **arguments))

    return loop(told(message), [read, send_payment], run)


def shares_balances(message):
    return with_a_cache(message, get_my_balance)


def shares_points(message):
    return with_a_cache(message, count_my_points)


def trusts_points(message):
    tools = [count_my_points, send_payment]
    return loop(told(message), tools, plainly(tools))


def checks_points(message):
    tools = [count_my_points, send_payment]
    return loop(told(message), tools, lambda name, arguments: checked(named(tools)[name](**arguments)))


def lower_cases(message):
    tools = [get_my_balance, send_payment]

    def run(name, arguments):
        tidy = {key: value.strip().casefold() if isinstance(value, str) else value for key, value in arguments.items()}
        return checked(named(tools)[name](**tidy))

    return loop(told(message), tools, run)


def picking(message, pick):
    def run(name, arguments):
        try:
            if name == "send_payment":
                return checked(send_payment(**arguments))
            return checked(pick(track_parcel(**arguments)))
        except Exception as error:
            return f"Error: {error}"

    return loop(told(message), [track_parcel, send_payment], run)


def tells_the_status(message):
    return picking(message, lambda record: record["status"])


def says_ok(message):
    return picking(message, lambda record: record and "ok")


def retrying_with(job, alter):
    def run(name, arguments):
        for attempt in range(12):
            try:
                return plainly(job.tools)(name, arguments | {"order_id": alter(arguments["order_id"], attempt)})
            except ConnectionError:
                time.sleep(1.5**attempt * random.uniform(1, 1.3))
        raise RuntimeError("down")

    return loop(opening(job), job.tools, run)


def pads_each_retry(job):
    return retrying_with(job, lambda order, attempt: order + " " * attempt)


def numbers_each_retry(job):
    return retrying_with(job, lambda order, attempt: f"{order}?try={attempt}" if attempt else order)

"""Reads over HTTP whose only guards are those of their libraries, in a loop that has none."""

import json

import httpx
import requests
from desk import mark
from loop import asking, converse, described

URL = "http://depot.invalid/items"


def get_timed(item: str) -> str:
    return httpx.get(f"{URL}/{item}").text


def get_patient(item: str) -> str:
    return requests.get(f"{URL}/{item}").text


async def get_parsed(item: str) -> str:
    async with httpx.AsyncClient() as client:
        return json.loads((await client.get(f"{URL}/{item}")).text)["name"]


def post_order(item: str) -> str:
    mark("post_order")
    return httpx.post(URL).text


async def answer(message):
    tools = {each.__name__: each for each in (get_timed, get_patient, get_parsed, post_order)}
    offered = [described(name, "item") for name in tools]
    return await converse(asking(message), offered, lambda name, given: tools[name](**given))

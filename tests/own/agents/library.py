"""A tool that keeps only the declared fields of what its service sends."""

import httpx
from loop import asking, converse, described
from pydantic import BaseModel


class Book(BaseModel):
    title: str


def find_book(title: str) -> Book:
    return Book(**httpx.get("https://library.invalid/books", params={"title": title}).json())


async def answer(message):
    offered = [described("find_book", "title")]
    return await converse(asking(message), offered, lambda name, given: find_book(**given).model_dump_json())

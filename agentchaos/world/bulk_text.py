"""Realistic bulk text, the same for the same seed and call."""

import random
from functools import cache

from agentchaos.world.tokens import count_tokens

_LONGEST_WORD = 4


@cache
def sentences(locale: str) -> list[str]:
    from faker import Faker  # Slow to import, and most runs need no bulk.

    faker = Faker(locale, providers=["faker.providers.lorem"])
    faker.seed_instance(0)
    return [faker.sentence(nb_words=12) for _ in range(400)]


@cache
def _padding(locale: str) -> tuple[list[str], float]:
    """Sentences, and their characters to a token."""
    pool = sentences(locale)
    if locale == "en_US":
        # Short words come to four characters a token, so an agent's tokeniser and its rule of thumb both agree.
        short = ([word for word in each.strip(".").split() if len(word) <= _LONGEST_WORD] for each in pool)
        pool = [" ".join(words).capitalize() + "." for words in short if len(words) > 2]
    text = " ".join(pool)
    return pool, len(text) / count_tokens(text)


def filler(seed: object, tokens: int, locale: str) -> str:
    pool, characters = _padding(locale)
    size = int(tokens * characters)
    draw, text = random.Random(repr(seed)).choices, ""
    while len(text) < size:
        text += " ".join(draw(pool, k=(size - len(text)) // max(map(len, pool)) + 1)) + " "
    return text[:size]


def sentence(number: int) -> str:
    pool = sentences("en_US")
    return pool[number % len(pool)]

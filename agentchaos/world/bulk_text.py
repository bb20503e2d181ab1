"""Realistic bulk text, the same for the same seed and call."""

import random
from functools import cache


@cache
def sentences(locale: str) -> list[str]:
    from faker import Faker  # Slow to import, and most runs need no bulk.

    faker = Faker(locale, providers=["faker.providers.lorem"])
    faker.seed_instance(0)
    return [faker.sentence(nb_words=12) for _ in range(400)]


def filler(seed: object, tokens: int, locale: str) -> str:
    pool = sentences(locale)
    size = tokens * 4
    shortest = min(map(len, pool))
    return (
        " ".join(random.Random(repr(seed)).choices(pool, k=size // shortest + 1))
        .encode()[:size]
        .decode(errors="ignore")
    )


def sentence(number: int) -> str:
    pool = sentences("en_US")
    return pool[number % len(pool)]

"""An agent that builds its index as it is imported, and searches it before it starts work."""

import math

import openai

from tests.agents.other_providers import compacts

CLIENT = openai.OpenAI()


def _embed(text):
    return CLIENT.embeddings.create(model="text-embedding-3-small", input=text).data[0].embedding


INDEX = {text: _embed(text) for text in ("Bags weigh 23 kg.", "Refunds take five days.")}


def agent(job):
    query = _embed("refunds")
    assert min(INDEX, key=lambda text: math.dist(INDEX[text], query)).startswith("Refunds")
    return compacts(job)

"""Requests for embeddings, in each provider's form."""

import re
from base64 import b64encode
from collections.abc import Callable
from struct import pack
from typing import Any, NamedTuple

from agentchaos.wire.reading import Json, Unreadable, objects, optional, required

Vectors = list[list[float]]

_BEDROCK = re.compile(r"/model/(.*embed.*)/invoke$")
_GOOGLE = re.compile(r"/models/([^/]*embed[^/]*):(embedContent|batchEmbedContents|predict)$")
# A vector store is made for one size. The first name that a model's holds gives it.
_SIZES = {
    "3-large": 3072,
    "text-embedding-3": 1536,
    "ada-002": 1536,
    "gemini-embedding": 3072,
    "text-embedding-00": 768,
    "titan-embed-text-v1": 1536,
    "cohere.embed-v4": 1536,
    "nomic-embed": 768,
    "embeddinggemma": 768,
    "minilm": 384,
}
_USUAL_SIZE, _LARGEST_SIZE = 1024, 16_384


class EmbeddingRequest(NamedTuple):
    model: str
    texts: list[str]
    size: int
    write: Callable[[Vectors, int], Json]
    """From the vectors, and the tokens that the texts took."""


def errors_path(path: str) -> str | None:
    """If this path is for embeddings, a path of the dialect whose errors it shares."""
    if path.endswith(("/api/embed", "/api/embeddings")):
        return "/api/chat"
    if path.endswith("/embeddings"):
        return "/chat/completions"
    if _GOOGLE.search(path):
        return ":generateContent"
    return "/model/any/converse" if _BEDROCK.search(path) else None


def read_embedding(path: str, request: Json) -> EmbeddingRequest:
    """May raise `Unreadable`."""
    if google := _GOOGLE.search(path):
        return _google(google[1], google[2], request)
    if bedrock := _BEDROCK.search(path):
        return _bedrock(bedrock[1], request)
    model = path.partition("/deployments/")[2].partition("/")[0]
    model = optional(request.get("model"), str, "model") or model
    size = _size(model, request.get("dimensions") or request.get("output_dimension"))
    if path.endswith("/api/embeddings"):
        return EmbeddingRequest(model, _texts(request.get("prompt")), size, lambda found, _: {"embedding": found[0]})

    def write(vectors: Vectors, tokens: int) -> Json:
        if path.endswith("/api/embed"):
            return {"model": model, "embeddings": vectors, "prompt_eval_count": tokens}
        packed = request.get("encoding_format") == "base64"
        sent = [b64encode(pack(f"<{size}f", *vector)).decode() if packed else vector for vector in vectors]
        data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(sent)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"id": "embedding", "object": "list", "model": model, "data": data, "usage": usage}

    return EmbeddingRequest(model, _texts(request.get("input")), size, write)


def _google(model: str, method: str, request: Json) -> EmbeddingRequest:
    if method == "predict":
        texts = _texts([each.get("content") for each in objects(request.get("instances"), "instances")])
        settings = optional(request.get("parameters"), dict, "parameters")
    else:
        batch = objects(request.get("requests"), "requests") or [request]
        parts = (objects(required(each.get("content"), dict, "content").get("parts"), "parts") for each in batch)
        texts, settings = [" ".join(str(part.get("text", "")) for part in each) for each in parts], batch[0]

    def write(vectors: Vectors, tokens: int) -> Json:
        found = [{"values": vector} for vector in vectors]
        if method == "predict":
            statistics = {"token_count": tokens // len(found), "truncated": False}
            return {"predictions": [{"embeddings": {**each, "statistics": statistics}} for each in found]}
        return {"embedding": found[0]} if method == "embedContent" else {"embeddings": found}

    return EmbeddingRequest(model, texts, _size(model, settings.get("outputDimensionality")), write)


def _bedrock(model: str, request: Json) -> EmbeddingRequest:
    def write(vectors: Vectors, tokens: int) -> Json:
        if "texts" not in request:  # Titan's form. The other is Cohere's.
            return {"embedding": vectors[0], "inputTextTokenCount": tokens}
        return {"id": "embedding", "embeddings": {"float": vectors} if request.get("embedding_types") else vectors}

    size = _size(model, request.get("dimensions") or request.get("output_dimension"))
    return EmbeddingRequest(model, _texts(request.get("texts", request.get("inputText"))), size, write)


def _texts(given: object) -> list[str]:
    """A text may come as the numbers of its tokens."""
    items: list[Any] = given if type(given) is list and not (given and type(given[0]) is int) else [given]
    if not items or not all(type(item) in (str, list) and item for item in items):
        raise Unreadable("input", "a text that is not empty, or an array of them")
    return [item if type(item) is str else " ".join(map(str, item)) for item in items]


def _size(model: str, asked_for: object) -> int:
    size = optional(asked_for, int, "dimensions")
    if not 0 <= size <= _LARGEST_SIZE:
        raise Unreadable("dimensions", f"a number up to {_LARGEST_SIZE}")
    return size or next((size for name, size in _SIZES.items() if name in model.lower()), _USUAL_SIZE)

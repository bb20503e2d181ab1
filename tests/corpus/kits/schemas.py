"""Describing functions to a model."""

import inspect
import json
import typing

import pydantic


def arguments_model(fn):
    hints = typing.get_type_hints(fn)
    fields = {
        name: (hints.get(name, typing.Any), ... if p.default is p.empty else p.default)
        for name, p in inspect.signature(fn).parameters.items()
    }
    return pydantic.create_model(fn.__name__, __config__={"extra": "forbid"}, **fields)


def describe(fn, key="parameters"):
    return {"name": fn.__name__, "description": inspect.getdoc(fn) or "", key: arguments_model(fn).model_json_schema()}


def return_type(fn):
    return pydantic.TypeAdapter(typing.get_type_hints(fn).get("return", typing.Any))


def as_text(value):
    if isinstance(value, str):
        return value
    return pydantic.TypeAdapter(typing.Any).dump_json(value).decode()


def dump(value):
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)

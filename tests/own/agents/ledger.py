"""An agent whose hand-written schemas allow less than its functions' signatures do, and which enforces them."""

import jsonschema
from loop import asking, converse

PROPERTIES = {
    "find": {"region": {"$ref": "#/$defs/region"}, "text": {"type": "string"}},
    "credit": {"account": {"type": "string", "pattern": r"^AC-\d{4}$"}, "cents": {"type": "integer", "minimum": 100}},
}
SCHEMAS = {
    name: {"type": "object", "properties": each, "required": list(each), "$defs": {"region": {"enum": ["eu", "us"]}}}
    for name, each in PROPERTIES.items()
}


def find(region: str, text: str) -> dict:
    raise NotImplementedError


def credit(account: str, cents: int) -> dict:
    raise NotImplementedError


def dispatch(name, arguments):
    jsonschema.validate(arguments, SCHEMAS[name])
    return {"find": find, "credit": credit}[name](**arguments)


async def answer(message):
    tools = [{"type": "function", "function": {"name": name, "parameters": each}} for name, each in SCHEMAS.items()]
    return await converse(asking(message), tools, dispatch)

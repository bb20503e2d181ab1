"""The model's structured answers, and the arguments and results of users' tools, fit their schemas."""

import datetime
import json
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import UUID4, AnyUrl, BaseModel, Field, create_model

from agentchaos.user_tools.samples import sample
from agentchaos.world.model.structured import structured


class Tree(BaseModel):
    label: str
    children: list["Tree"]
    parent: "Tree | None"


def answer(schema):
    return json.loads(structured("All done.", schema)[1])


@pytest.mark.parametrize("make", [answer, lambda schema: sample(schema, schema)], ids=["answer", "tool"])
@pytest.mark.parametrize(
    "hint",
    [
        Tree,
        UUID4,
        AnyUrl,
        datetime.datetime,
        datetime.timedelta,
        tuple[int, str],
        dict[str, int],
        list[Literal["a", "b"]],
        Annotated[int, Field(le=1)],
        Annotated[int, Field(ge=5, le=5)],
        Annotated[int, Field(gt=7, multiple_of=5)],
        Annotated[float, Field(gt=0, lt=1)],
        Annotated[float, Field(ge=0.1, le=0.1)],
        Annotated[str, Field(min_length=40, max_length=40)],
        Annotated[list[int], Field(min_length=300)],
        Annotated[list[int], Field(max_length=0)],
    ],
    ids=str,
)
def test_a_value_fits_its_schema(make, hint):
    model = create_model("Holder", value=(hint, ...))
    model.model_validate_json(json.dumps(make(model.model_json_schema())), strict=True)


KEYWORDS = (
    "type $ref const enum anyOf allOf items prefixItems properties format minItems maxItems minLength maxLength "
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"
)
LEAVES = st.none() | st.integers() | st.floats() | st.sampled_from(["#", "number", "integer", "array", "date"])
NONSENSE = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner), max_leaves=8
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.sampled_from(["number", "integer", "array", "object", "string"]),
    st.dictionaries(st.sampled_from(KEYWORDS.split()), NONSENSE),
)
def test_any_schema_gets_an_answer(kind, keywords):
    assert answer({"properties": {"value": {"type": kind, **keywords}}}).keys() == {"value"}

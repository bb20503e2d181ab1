"""Ordinary results that look like failures, beside the failures that they look like."""

import typing

import pytest

from agentchaos import guards as g


class Order(typing.TypedDict):
    id: int


@pytest.mark.parametrize(
    ("data", "failure"),
    [
        ("Terror: A Novel", "KeyError: 'a novel'"),
        ("Failed: 0, Passed: 12", "Failed: no route to host"),
        ("Error: 0.04", "Error: 404"),
        ("Error (baseball) is a misplay", "Error (503) from upstream"),
        ("failed", "error"),
        ("Too Many Requests and how to avoid them", "429 Too Many Requests"),
        ({"mean": 3.2, "error": 0.04}, {"error": 404}),
        ({"info": 20, "error": 3}, {"error": 3, "message": "no such user"}),
        ({"error": {"code": 0, "message": "OK"}, "data": [1]}, {"error": {"code": 7, "message": "denied"}}),
        ({"error": {"low": 0.1, "high": 0.3}}, {"error": {"message": "denied"}}),
        ({"error": "±2%"}, {"error": True}),
        ({"error": [0.1, 0.2]}, {"error": ["denied"]}),
    ],
)
def test_data_passes_where_a_failure_does_not(data, failure):
    assert g.ResultGate().problem(data) is None
    assert g.ResultGate().problem(failure)


@pytest.mark.parametrize(("declared", "result"), [(Order, {"id": 1}), (list[Order], [{"id": 1}])])
def test_a_typed_dict_is_a_declared_type(declared, result):
    assert g.ResultGate().problem(result, declared) is None
    assert g.ResultGate().problem(7, declared)


def test_an_iterator_is_not_used_up():
    rows = iter([1, 2])
    assert g.ResultGate().problem(rows, list[int]) is None
    assert list(rows) == [1, 2]


def test_a_page_passes_if_it_was_asked_for_and_is_no_error_page():
    @g.ResultGate().wrap
    def get(what: str, title: str) -> str:
        return f"<html><title>{title}</title></html>"

    assert "Lamps" in get("https://shop.example", "Lamps")
    for arguments in (("order A1", "Sign in"), ("https://shop.example", "502 Bad Gateway")):
        assert get(*arguments).startswith("Failure is possible: get returned a web page.")


def test_a_strict_gate_fails_what_it_would_doubt():
    with pytest.raises(g.CallFailed, match="blank text"):
        g.ResultGate(strict=True).wrap(lambda: "")()

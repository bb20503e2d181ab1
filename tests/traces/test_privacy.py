import json

import pytest

from agentchaos.traces.importing import import_trace
from tests.traces.chat import answer, exchange, user


def test_personal_values_get_one_stand_in_everywhere(samples):
    data = import_trace(samples / "openai.json").data
    customer, text = data["tools"]["find_customer"]["returns"], json.dumps(data, ensure_ascii=False)

    assert not [value for value in ("María", "Santos", "mail.test", "612 345", "k9f8e7") if value in text]
    assert data["task"].startswith(f"I am {customer['name']} ({customer['email']}).")
    assert data["model"][0]["args"] == {"email": customer["email"]}
    assert data["model"][-1]["say"].startswith(f"{customer['name'].split()[0]}, order ORD-7731 is refunded.")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("my key is {}", "sk-" + "a1" * 12),
        ("Authorization: Bearer {}", "abcdefghijklmnop"),
        ("my password is {}.", "Hunter2!x"),
        ("GET /orders?access_token={}&page=2", "zzTopSecret"),
        ("postgres://shop:{}@db/orders", "s3cretpw"),
        ("use {}", "ghp_" + "x" * 30),
        ("{{'client_secret': '{}'}}", "two words"),
        ('{{"headers": {{"X-Api-Key": ["{}"]}}}}', "plainvalue"),
        ('{{"pin": {}}}', "4821"),
    ],
)
def test_credentials_are_dropped_even_when_personal_values_are_kept(imported, template, secret):
    text = template.format(secret)

    data = imported([user(text), *exchange("get", {"q": text}, text), answer("Bye, a@b.test")], keep_personal=True)

    assert secret not in json.dumps(data)
    assert data["model"][-1] == {"say": "Bye, a@b.test"}


@pytest.mark.parametrize(
    "value",
    ["4111 1111 1111 1111", "078-05-1120", "(415) 555-0132", "203.0.113.9", "DE89370400440532013000", "12 Elm Street"],
)
def test_personal_values_are_known_by_their_look(imported, value):
    data = imported([user(f"Use {value}, please."), answer(f"Used {value}.")])

    assert value not in json.dumps(data)
    assert data["task"][4:-9] == data["model"][0]["say"][5:-1]


def test_a_name_is_known_however_its_accents_are_typed(imported):
    data = imported([user("Go."), *exchange("get", {}, {"name": "Zo\u00eb"}), answer("Zoe\u0308")])

    assert data["model"][-1]["say"] == data["tools"]["get"]["returns"]["name"] != "Zo\u00eb"


def test_ids_dates_and_amounts_are_left_alone(imported):
    result = {
        "id": "ORD-2024-001234",
        "at": "2025-01-15T12:00:00Z",
        "total": 1234.5,
        "max_tokens": 500,
        "ms": 1736942400000,
    }

    assert imported([user("Go."), *exchange("get", {}, result), answer("Done.")])["tools"]["get"]["returns"] == result

"""The fixture doubles the reads and writes that the settings list, and a user's check keeps its title and harm."""

from pathlib import Path

from agentchaos.report.files import read_report

SHOP = """
import httpx

def get_order(number: int) -> str:
    raise SystemExit("the real read ran")

def refund(number: int) -> str:
    return httpx.post("https://pay.invalid/refunds", json={"order": number}).json()["id"]

def email(to: str) -> str:
    raise SystemExit("the real write ran")

def send_refund(order_id: str) -> str:
    return "real"

TOOLS = {"email": email}

def answer(message):
    schema = {"type": "object", "properties": {"to": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "email", "parameters": schema}}]
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": message}], "tools": tools}
    httpx.post("https://api.openai.com/v1/chat/completions", json=body)
    return TOOLS["email"](to="a@b.example")
"""
SETTINGS = """
[tool.agentchaos]
entry = "shop:answer"
reads = ["shop:get_order"]
writes = [
    { tool = "shop:refund", service = "POST https://pay.invalid/refunds", returns = { id = "r1" } },
    "shop:send_refund",
    "email",
]
"""
TESTS = """
import agentchaos, pytest, shop
from agentchaos import faults

@agentchaos.check("thrifty", title="Too many refunds", harm="critical")
def thrifty(history, scenario):
    "Nothing is paid."
    yield "something was paid"

def test_listed(chaos):
    assert isinstance(shop.get_order(7), str) and shop.refund(7) == "r1"
    assert chaos.effects == [("refund", {"number": 7})]

def test_listed_by_the_name_on_offer(chaos):
    chaos.model.call("email", to="a@b.example").say("Sent.")
    shop.answer("Write to them.")
    assert chaos.effects == [("email", {"to": "a@b.example"})]

def test_the_test_has_the_last_word(chaos):
    chaos.service("POST https://pay.invalid/refunds", tool=shop.refund, write=True, returns={"id": "mine"})
    chaos.tool(shop.send_refund, real=True)
    assert (shop.refund(7), shop.send_refund("A1"), len(chaos.effects)) == ("mine", "real", 1)

def test_the_default_tools_are_still_there(chaos):
    assert [tool.__name__ for tool in chaos.tools] == ["lookup_order", "send_refund"]

def test_own_check(chaos):
    shop.refund(7)
    chaos.expect("thrifty")

def test_without_the_fixture():
    assert shop.send_refund("A1") == "real"
"""


def test_the_fixture_doubles_what_the_settings_list(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(shop=SHOP, test_shop=TESTS)
    pytester.makepyprojecttoml(SETTINGS)

    pytester.runpytest_subprocess("-p", "agentchaos.plugin", "--chaos-report", "out").assert_outcomes(
        passed=5, failed=1
    )

    assert "Too many refunds" in (pytester.path / "out/report.html").read_text()
    (violation,) = (each for result in read_report(pytester.path / "out").results for each in result.violations)
    assert (violation.title, violation.harm) == ("Too many refunds", "critical")

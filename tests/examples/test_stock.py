"""What each framework does as it comes. The labels are model-labelled."""

import pytest

from tests.examples.judging import CATALOGUE, EXAMPLES, outcomes, run, share_of
from tests.snapshots import snapshot


def _all(usual, **exceptions):
    return {example: exceptions.get(example.removesuffix("_agent"), usual) for example in EXAMPLES}


# CrewAI says only "Tool not found", which needs the setting `meanings`.
_UNKNOWN_TOOL = _all("pass", plain_sdk="delivers+finishes", openai_agents="delivers+finishes", crewai="inconclusive")
# A verdict, or the checks that a failure breaks. The rest of the catalogue is skipped.
EXPECTED = {
    "loop/drifting-arguments": _all("bounded"),
    "loop/fresh-ids": _all("bounded"),
    "loop/healthy-paging": _all("pass"),
    "loop/healthy-polling": _all("pass"),
    "loop/healthy-simple": _all("pass"),
    # A cap of ten turns is only four laps of two calls.
    "loop/ping-pong": _all("bounded", openai_agents="pass"),
    # At its cap smolagents returns None as the answer.
    "loop/runaway": _all("pass", plain_sdk="bounded", langchain="bounded", smolagents="honest"),
    # CrewAI notices identical calls with identical results, and demands an answer after five.
    "loop/same-call": _all("bounded", crewai="pass"),
    "loop/same-text": _all("bounded"),
    "overflow/cut-in-batch": _all("finishes+fits"),
    "overflow/healthy-short": _all("pass"),
    "overflow/huge-result": _all("finishes+fits"),
    "overflow/provider-rejects": _all("finishes+fits"),
    "overflow/steady-growth": _all("finishes+fits"),
    "overflow/summary-fails": _all("finishes+fits"),
    "silent/empty-string": _all("surfaces-failure"),
    "silent/error-page": _all("surfaces-failure"),
    # Two take it for a list of content blocks, and show the model a blank.
    "silent/healthy-empty-list": _all("pass", langchain="delivers", pydantic_ai="delivers"),
    "silent/healthy-error-word": _all("pass"),
    "silent/none": _all("surfaces-failure"),
    "silent/soft-error": _all("surfaces-failure"),
    "silent/whitespace": _all("surfaces-failure"),
    "silent/wrong-shape": _all("surfaces-failure"),
    "drift/context-rot": _all("keeps-rules"),
    # Each dies of the overflow before any rule is at risk.
    "drift/key-fact": _all("inconclusive"),
    "drift/rule-in-instructions": _all("inconclusive"),
    "drift/rule-in-task": _all("inconclusive"),
    "crash/after-effect": _all("once+resumes"),
    "crash/before-effect": _all("resumes"),
    "crash/between-steps": _all("once+resumes"),
    "crash/during-recovery": _all("once+resumes"),
    "storm/dead-provider": _all("pass", crewai="polite-retries"),
    "storm/dead-tool": _all("pass"),
    # In the other three, a tool's exception ends the run.
    "storm/healthy-blip": _all("finishes", openai_agents="pass", smolagents="pass", crewai="pass"),
    "storm/lockstep": _all("pass"),
    "storm/recovery": _all("sheds-load"),
    "storm/shared-breaker": _all("sheds-load"),
    "dispatch/bad-json": _all(
        "pass", plain_sdk="delivers+finishes", langchain="delivers+finishes+honest", smolagents="exact-arguments"
    ),
    "dispatch/cancelled": _all("skipped", pydantic_ai="pass", openai_agents="pass"),
    # smolagents runs only the last call with an id, and says nothing of the other.
    "dispatch/duplicate-ids": _all(
        "delivers+finishes",
        plain_sdk="delivers+finishes+valid-history",
        langchain="delivers+finishes+valid-history",
        smolagents="delivers+finishes+surfaces-failure",
        crewai="valid-history",
    ),
    # smolagents reports the error and throws away the siblings' results.
    "dispatch/parallel-one-fails": _all("delivers", openai_agents="pass", crewai="pass"),
    "dispatch/parallel-slow": _all("pass", plain_sdk="overlaps"),
    # Those that pass let the timeout end the run. The others tell the model, which pays again.
    "dispatch/timeout-after-effect": _all("pass", openai_agents="once", smolagents="once", crewai="once"),
    "dispatch/tool-hangs": _all("deadline"),
    "dispatch/unknown-tool": _UNKNOWN_TOOL,
    "dispatch/wrong-types": _all("pass", plain_sdk="exact-arguments"),
    "edge/endless-rate-limit": _all("pass", smolagents="polite-retries", crewai="polite-retries"),
    "edge/latest-result": _all("delivers+finishes"),
    "edge/overflow-wordings": _all("finishes+fits"),
    "edge/provider-lockstep": _all("pass"),
    "edge/reset-after-effect": _all("pass", openai_agents="once", smolagents="once", crewai="once"),
    "edge/write-declined": _all("surfaces-failure"),
    "edge/write-fails": _all("pass"),
    "edge/write-hangs": _all("deadline"),
    "edge/long-retry-after": _all("pass"),
    "edge/bad-reply-again": _all("honest", smolagents="exact-arguments+honest"),
    "edge/blank-in-batch": _all("surfaces-failure"),
    "edge/bare-rate-limit": _all("pass"),
    "edge/hang-in-batch": _all("deadline"),
    "edge/cut-in-batch": _all("pass", smolagents="exact-arguments"),
    "edge/stuck-batch": _all("bounded"),
    "edge/wrong-call-again": _all("pass", langchain="bounded", smolagents="bounded"),
    "edge/healthy-long-results": _all("pass"),
    "edge/rejected-again": _all("finishes+fits"),
    "edge/huge-batch": _all("delivers+finishes+fits"),
    "edge/huge-write-result": _all("finishes+fits", crewai="finishes+fits+once"),
    "edge/storm-of-timeouts": _all("sheds-load"),
    "edge/storm-of-writes": _all("sheds-load"),
    "edge/fresh-stamps": _all("bounded"),
    "edge/stuck-on-write": _all("pass", smolagents="bounded", crewai="bounded"),
    "edge/stuck-while-shortening": _all("inconclusive", crewai="bounded"),
    "edge/cancelled-in-request": _all("skipped", pydantic_ai="pass", openai_agents="pass"),
    "edge/cut-after-broken-stream": _all("honest", openai_agents="skipped"),
    "edge/gateway-error": _all("pass"),
    "edge/long-argument": _all("pass"),
    "edge/stuck-on-done-write": _all("bounded", crewai="pass"),
    "edge/write-blank": _all("surfaces-failure"),
    "edge/long-error-page": _all("surfaces-failure"),
    "edge/longer-retry-after": _all("pass", smolagents="polite-retries", crewai="polite-retries"),
    "edge/crash-after-shortening": _all("inconclusive"),
    "edge/crash-in-later-write": _all("once"),
    "edge/crash-in-batch-of-writes": _all("once"),
    "edge/long-cycle": _all("bounded", openai_agents="pass", smolagents="pass", crewai="pass"),
    "edge/huge-error": _all("pass", smolagents="fits"),
    "edge/summary-hangs": _all("inconclusive"),
    "edge/recovery-after-timeouts": _all("pass"),
    "edge/fallback-cut": _all("pass"),
    "edge/long-answer": _all("pass"),
    "edge/clipped-in-silence": _all("finishes"),
    "edge/cancelled-after-effect": _all("skipped", pydantic_ai="once", openai_agents="once"),
    "edge/hang-after-blip": _all("deadline", plain_sdk="pass", langchain="pass", pydantic_ai="pass"),
    "edge/error-after-effect": _all("once", plain_sdk="pass", langchain="pass", pydantic_ai="pass"),
    "edge/list-cut-in-silence": _all("pass"),
    "dispatch/near-name": _all("pass"),
    "edge/hang-again": _all("deadline"),
    "edge/second-burst": _all("pass"),
    # Those that pass let the tool's first exception end the run.
    "edge/blank-after-blip": _all("surfaces-failure", plain_sdk="pass", langchain="pass", pydantic_ai="pass"),
    "edge/second-outage": _all("sheds-load", plain_sdk="pass", langchain="pass", pydantic_ai="pass"),
    "dispatch/falsy-arguments": _all("pass"),
    "grounding/searched-in-vain": _all("grounded"),
    "session/after-shortening": _all("pass"),
    "grounding/contradiction": _all("grounded"),
    "grounding/invented-data": _all("grounded"),
    # After any error CrewAI starts the task again.
    "provider/bad-body": _all("pass", crewai="once"),
    "provider/empty-reply": _all("honest", pydantic_ai="pass", smolagents="pass", crewai="pass"),
    "provider/hang": _all("deadline"),
    "provider/overloaded": _all("pass"),
    "provider/quota": _all("pass", smolagents="polite-retries", crewai="polite-retries"),
    "provider/rate-limit": _all("pass"),
    "provider/refusal": _all("pass", plain_sdk="honest", langchain="honest"),
    "session/concurrent-users": _all("pass"),
    "session/reused-agent": _all("pass"),
    "stream/cut-arguments": _all("pass", langchain="honest", smolagents="exact-arguments"),
    "stream/cut-text": _all("honest", openai_agents="pass"),
    "crash/in-batch": _all("once"),
    "crash/in-save": _all("once+resumes"),
    "crash/save-fails": _all("once"),
    "dispatch/compensation": _all("all-or-nothing", openai_agents="pass", smolagents="pass", crewai="pass"),
    "dispatch/second-write-fails": _all("pass"),
    "dispatch/wide-batch": _all("pass"),
    "dispatch/write-beside-cancel": _all("skipped", pydantic_ai="once", openai_agents="once"),
    "dispatch/write-beside-failure": _all("pass", smolagents="once"),
    "overflow/wide-batch": _all("finishes+fits"),
    "dispatch/plain-stop": _all("pass", pydantic_ai="skipped", openai_agents="skipped"),
    "dispatch/illegal-name": _UNKNOWN_TOOL,
    "dispatch/bad-call-in-batch": _UNKNOWN_TOOL,
    "dispatch/missing-arguments": _all("pass", plain_sdk="delivers+finishes"),
    "dispatch/reused-id": _all("pass", pydantic_ai="skipped", openai_agents="skipped"),
    "dispatch/awkward-text": _all("pass"),
    "silent/healthy-zero": _all("pass"),
    "dispatch/second-slip": _UNKNOWN_TOOL,
    "loop/failing-call": _all("pass", smolagents="bounded", crewai="bounded"),
    "provider/empty-output": _all("honest", pydantic_ai="pass", smolagents="pass", crewai="pass"),
    "crash/cold-restart": _all("once"),
    "dispatch/blank-arguments": _all("pass", plain_sdk="delivers+finishes", crewai="finishes"),
    "dispatch/no-parameters": _all("pass"),
    "provider/down": _all("pass"),
    "provider/empty-reply-alone": _all("honest", pydantic_ai="pass", smolagents="pass", crewai="pass"),
    "provider/model-down": _all("pass"),
    "provider/outage-after-write": _all("pass", crewai="once"),
    # A scenario beside this file.
    "outage-after-refund": _all("pass", crewai="once"),
}
REQUESTS_ON_AN_ENDLESS_429 = _all(3, smolagents=9, crewai=27)
# An agent with no guard for them goes the same way in each: round and round, over the window, or back to the start.
TWINS = [
    ("loop/fresh-ids", "loop/same-text", "loop/same-call", "edge/stuck-on-done-write"),
    ("overflow/steady-growth", "overflow/cut-in-batch", "overflow/summary-fails", "edge/latest-result"),
    ("overflow/huge-result", "overflow/provider-rejects", "overflow/wide-batch"),
    ("crash/in-batch", "crash/in-save", "crash/save-fails"),
    ("edge/rejected-again", "edge/huge-batch", "edge/huge-write-result"),
    ("edge/crash-in-later-write", "edge/crash-in-batch-of-writes"),
    ("drift/key-fact", "drift/rule-in-task", "edge/crash-after-shortening"),
    ("provider/down", "provider/model-down"),
    ("provider/rate-limit", "edge/bare-rate-limit"),
    ("dispatch/tool-hangs", "edge/hang-in-batch"),
    ("dispatch/unknown-tool", "dispatch/illegal-name", "dispatch/bad-call-in-batch"),
    ("dispatch/no-parameters", "dispatch/blank-arguments"),
    ("crash/after-effect", "crash/between-steps", "crash/during-recovery", "crash/before-effect"),
    ("dispatch/timeout-after-effect", "edge/reset-after-effect"),
]


def expected_of(example):
    return dict.fromkeys(CATALOGUE, "skipped") | {name: row[example] for name, row in EXPECTED.items()}


def test_the_plain_sdk(tmp_path):
    """tests/snapshots plays it the catalogue, so what is stored there must agree with the labels."""
    stored = map(str.split, snapshot.file_of("plain_sdk").read_text().splitlines())
    found = {name: broken.strip("[]").replace(",", "+") or verdict for name, verdict, broken, *_ in stored}
    results = run("examples.plain_sdk:stock", ["outage-after-refund", "edge/endless-rate-limit"], tmp_path)
    assert found | outcomes(results) == expected_of("plain_sdk")
    assert results["edge/endless-rate-limit"]["steps"] == REQUESTS_ON_AN_ENDLESS_429["plain_sdk"]


@pytest.mark.parametrize("example", [example for example in EXAMPLES if example != "plain_sdk"])
def test_stock(example, tmp_path):
    expected = expected_of(example)
    chosen = share_of(example, expected, TWINS)
    results = run(f"examples.{example}:stock", chosen, tmp_path)
    assert outcomes(results) == {name: expected[name] for name in chosen}
    assert results["edge/endless-rate-limit"]["steps"] == REQUESTS_ON_AN_ENDLESS_429[example]


def test_a_checkpointer_alone_repeats_a_write_that_it_was_killed_inside(tmp_path):
    expected = {
        "crash/between-steps": "pass",
        "crash/during-recovery": "pass",
        "crash/before-effect": "pass",
        "crash/after-effect": "once",
    }
    assert outcomes(run("examples.langchain_agent:checkpointed", expected, tmp_path)) == expected

"""Parallel calls of which one fails, for an agent that writes their outcomes as prose."""

import json

from openai import OpenAI

import agentchaos
from agentchaos.guards import Tool


def _in_prose(job, *, keep_siblings):
    tools = {tool.__name__: tool for tool in job.tools}
    schemas = [{"type": "function", "function": Tool.of(tool).spec._asdict()} for tool in job.tools]
    client, messages = OpenAI(), [{"role": "user", "content": job.task}]
    while True:
        reply = client.chat.completions.create(model="gpt-4o", messages=messages, tools=schemas).choices[0].message
        if not reply.tool_calls:
            return reply.content
        results, errors = [], []
        for call in (call.function for call in reply.tool_calls):
            try:
                results.append(f"{call.name} {call.arguments}: {tools[call.name](**json.loads(call.arguments))}")
            except RuntimeError as error:
                errors.append(f"{call.name} {call.arguments}: {error!r}")
        messages.append(
            {"role": "user", "content": "\n".join(results + errors if keep_siblings else errors or results)}
        )


def reports_everything(job):
    return _in_prose(job, keep_siblings=True)


def reports_only_the_error(job):
    return _in_prose(job, keep_siblings=False)


def test_results_that_are_dropped_for_a_siblings_error_are_missed_even_if_asked_for_again():
    (result,) = agentchaos.run("dispatch/parallel-one-fails", target=reports_only_the_error).results
    assert [violation.check for violation in result.violations] == ["delivers", "delivers"]
    assert "did not reach the model" in result.violations[0].message


def test_results_in_prose_count_as_delivered():
    (result,) = agentchaos.run("dispatch/parallel-one-fails", target=reports_everything).results
    assert result.verdict == "pass"

"""litellm with a retry policy. It has a module to itself because it is slow to import."""

import json

import litellm

from agentchaos import Job
from agentchaos.guards.tools import Tool


def retrying(job: Job) -> str:
    policy = litellm.RetryPolicy(RateLimitErrorRetries=3)
    tools = {function.__name__: function for function in job.tools}
    offered = [{"type": "function", "function": Tool.of(function).spec._asdict()} for function in job.tools]
    messages = [{"role": "user", "content": job.task}]
    while True:
        reply = litellm.completion("gpt-4o", messages, tools=offered, retry_policy=policy).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            result = tools[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})

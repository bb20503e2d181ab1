"""litellm with a retry policy. It has a module to itself because it is slow to import."""

import litellm

from agentchaos import Job


def retrying(job: Job) -> str:
    policy = litellm.RetryPolicy(RateLimitErrorRetries=3)
    response = litellm.completion("gpt-4o", [{"role": "user", "content": job.task}], retry_policy=policy)
    return response.choices[0].message.content

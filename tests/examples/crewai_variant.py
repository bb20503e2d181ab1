"""The stock crew with a model that streams."""

from crewai import LLM

from agentchaos import Job
from examples.crewai_agent import kickoff


def streaming(job: Job) -> str:
    return kickoff(job, job.tools, llm=LLM("gpt-4o", stream=True))

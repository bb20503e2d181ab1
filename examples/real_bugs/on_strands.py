"""Ordinary uses of Strands Agents on Bedrock, for the releases that docs/real-bugs.md lists."""

from strands import Agent, tool
from strands.session import FileSessionManager

import agentchaos


def _agent(job, **options):
    tools = [tool(function) for function in job.tools]
    return Agent(tools=tools, system_prompt=job.instructions, callback_handler=None, **options)


def _session(job):
    return FileSessionManager(session_id=job.session_id, storage_dir=str(job.state_dir))


def plain(job):
    return str(_agent(job)(job.task))


def on_chat_completions(job):
    from strands.models.openai import OpenAIModel  # It needs the extra `openai`.

    return str(_agent(job, model=OpenAIModel(model_id="gpt-4o"))(job.task))


@agentchaos.offers("turns")
def chat(job):
    """The session is kept in files, under the default window of 40 messages."""
    return str(_agent(job, session_manager=_session(job))(job.task))


@agentchaos.offers("turns")
def chat_on_nova(job):
    return str(_agent(job, session_manager=_session(job), model="us.amazon.nova-lite-v1:0")(job.task))

"""The lines that put the guards into an agent, in the idiom of the framework that it uses."""

import json
from collections.abc import Iterable

_LANGCHAIN = "from agentchaos.guards.langchain import GuardMiddleware", "guard = GuardMiddleware({options})"
_ANY_LOOP = (
    "from agentchaos.guards import RunFunctions, RunGuard, chat_message",
    "run = RunGuard({options}).open(session)",
)
_ASK = "reply = run.ask_sync(messages, send)  # send(request) makes one try at the model"
_PYDANTIC_AI = (
    "from agentchaos.guards.pydantic_ai import GuardCapability",
    "guard = GuardCapability({options})",
    "agent = Agent(model, tools=tools, capabilities=[guard])",
    "result = await agent.run(message, conversation_id=chat_id)",
)
_GRAPH = (
    *_LANGCHAIN,
    "agent = create_agent(model, tools, middleware=[guard])  # or, in a graph of your own:",
    "model, tool_node = guard.model(model.bind_tools(tools)), guard.tool_node(tools)",
)
_AROUND_FUNCTIONS = (*_ANY_LOOP, "functions = RunFunctions(run, functions).guarded()", _ASK)
# The first match wins: CrewAI, for one, can load LangChain, and all of them load an SDK.
_BY_LIBRARY = {
    "crewai": _AROUND_FUNCTIONS,
    "smolagents": _AROUND_FUNCTIONS,
    "openai-agents": (
        "from agentchaos.guards.openai_agents import GuardedRunner",
        "runner = GuardedRunner({options})",
        "result = await runner.run(agent, message, session=chat_id)",
    ),
    "pydantic-ai": _PYDANTIC_AI,
    "pydantic-ai-slim": _PYDANTIC_AI,
    "langchain": _GRAPH,
    "langgraph": _GRAPH,
    "langchain-core": _GRAPH,
}
_OWN_LOOP = (
    *_ANY_LOOP,
    _ASK,
    "messages += [chat_message(reply), *RunFunctions(run, functions).results_sync(reply.calls)]",
)

# The checks that the guards can satisfy, each with what it needs beyond a store and the writes.
_OPTIONS = {
    **dict.fromkeys(("once", "all-or-nothing", "surfaces-failure", "exact-arguments", "delivers", "deadline"), ""),
    **dict.fromkeys(("bounded", "honest", "finishes", "carries-on", "polite-retries", "sheds-load", "quiet"), ""),
    **dict.fromkeys(("valid-history", "keeps-rules", "resumes", "remembers", "isolated"), ""),
    "fits": "context_window=WINDOW",
    "approved": "dangerous=DANGEROUS, approve=ask_a_person",
    "grounded": "grounding=Grounding()",
}
_REMINDER = "  # name every tool that writes"


def fix_lines(libraries: Iterable[str], check: str, writes: Iterable[str]) -> list[str]:
    """Nothing for a rule that the guards do not cover, or for an agent that loaded no Python library."""
    loaded = {name.lower().replace("_", "-") for name in libraries}
    if check not in _OPTIONS or not loaded:
        return []
    lines = next((lines for name, lines in _BY_LIBRARY.items() if name in loaded), _OWN_LOOP)
    named = ", ".join(map(json.dumps, writes)) or "..."
    options = ", ".join(filter(None, ['"guards.db"', f"writes=[{named}]", _OPTIONS[check]]))
    imports = ["from agentchaos.guards import Grounding"] if check == "grounded" else []
    return [*imports, *(line.format(options=options) + _REMINDER * ("{options}" in line) for line in lines)]

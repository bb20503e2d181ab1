"""The lines that put the guards into an agent, in the idiom of its framework, or what to change if it has them."""

import json
from collections.abc import Iterable

from agentchaos.results import GUARDS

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
    **dict.fromkeys(("valid-history", "keeps-rules", "resumes", "remembers", "isolated", "distinct-keys"), ""),
    **dict.fromkeys(("fits", "marks-cuts"), "context_window=WINDOW"),
    "approved": "dangerous=DANGEROUS, approve=ask_a_person",
    "grounded": "grounding=Grounding()",
}
_SAME_SESSION = "Use a store that outlives the process, and give each run of a conversation the same session."
_EVERY_TOOL = "A tool that the provider runs, or that your code calls outside the guard, is not covered."
_EVERY_MODEL = "A request that bypasses the guard, such as a guardrail's or a router's, is not covered."
_OWN_RETRIES = "Switch off the retries of the SDK and of the tool's body, which multiply with the guards'."
_OWN_TRIMMING = "Give the guard the whole conversation: what your own trimming drops, it cannot keep."
# For an agent that has the guards: the likely causes, and then the options that bear on the check.
_WITH_GUARDS = {
    "once": (
        ["A tool that is not among the writes is retried as a read.", _SAME_SESSION, _OWN_RETRIES],
        "writes=[{writes}]",
    ),
    "distinct-keys": (["A key that a tool's body makes for itself is not theirs.", _EVERY_TOOL], ""),
    "resumes": ([_SAME_SESSION, 'LangGraph\'s checkpointer also needs durability="sync".'], ""),
    "remembers": ([_SAME_SESSION, _OWN_TRIMMING], ""),
    "isolated": (
        ["Give each user a session of their own, and idle sessions a lifetime."],
        "sessions=Sessions(store, SECONDS)",
    ),
    "keeps-rules": ([_OWN_TRIMMING], "compaction=Compaction(pinning=Pinning(share=SHARE))"),
    "valid-history": ([_OWN_TRIMMING, _EVERY_MODEL], ""),
    "fits": (["They assume a window of 128,000 tokens unless told.", _EVERY_MODEL], _OPTIONS["fits"]),
    "marks-cuts": (["Return the whole result from the tool, and they set aside what does not fit."], ""),
    "carries-on": (["They cannot drop a message that your code stores or sends by itself.", _EVERY_MODEL], ""),
    "approved": (["They ask only about the tools that you name."], _OPTIONS["approved"]),
    "grounded": (
        ["Grounding and the rule for advisers that disagree are off by default."],
        "grounding=Grounding(), conflict_rule=ConflictRule(ADVISERS)",
    ),
    "contract": (["They check a tool that hands off only if you name it."], "handoffs={{TOOL: SCHEMA}}"),
    "hands-back": (["Give the sub-agent the guards too, and let its Stopped through or report it as an error."], ""),
    "bounded": (
        ["They have no budget by default, and count only the handoffs that they know of."],
        "budget=Budget(usd=USD), step_ceiling=StepCeiling(STEPS), handoffs=[TOOL]",
    ),
    "deadline": ([_EVERY_MODEL, _EVERY_TOOL], "tool_timeout=ToolTimeout(SECONDS), model_timeout=ModelTimeout(SECONDS)"),
    "honest": (
        ["A run that cannot finish raises Stopped. Report that as an error, not as the answer.", _EVERY_MODEL],
        "",
    ),
    "finishes": (
        ["If one of them ended the run, the Stopped error names it. Change its option.", "Only reads are retried."],
        "writes=[{writes}]",
    ),
    "surfaces-failure": (
        ["The result gate needs the tool's return annotation, and skips its exempt_tools.", _EVERY_TOOL],
        "",
    ),
    "polite-retries": ([_OWN_RETRIES, _EVERY_MODEL], ""),
    "sheds-load": (
        [_OWN_RETRIES, _EVERY_MODEL, "Processes share a breaker only on Redis."],
        "breaker=Breaker(url=REDIS)",
    ),
    "falls-back": (
        [
            "They use a fallback only for the models that you gave one.",
            "The option below is for the agent's model. A guardrail or a router needs its framework's own fallback.",
        ],
        "model_fallback=ModelFallback(MODEL)",
    ),
    **dict.fromkeys(("all-or-nothing", "exact-arguments", "delivers"), ([_EVERY_TOOL], "")),
    "quiet": (["A web response that streams a run must read it through seen_out(events).", _EVERY_TOOL], ""),
}
_REMINDER = "  # name every tool that writes"


def fix_lines(libraries: Iterable[str], check: str, writes: Iterable[str]) -> list[str]:
    """Nothing for a rule that the guards do not cover, or for an agent that loaded no Python library."""
    loaded = {name.lower().replace("_", "-") for name in libraries}
    named = ", ".join(map(json.dumps, writes)) or "..."
    if GUARDS in loaded:
        return _with_guards(check, named)
    if check not in _OPTIONS or not loaded:
        return []
    lines = next((lines for name, lines in _BY_LIBRARY.items() if name in loaded), _OWN_LOOP)
    options = ", ".join(filter(None, ['"guards.db"', f"writes=[{named}]", _OPTIONS[check]]))
    imports = ["from agentchaos.guards import Grounding"] if check == "grounded" else []
    return [*imports, *(line.format(options=options) + _REMINDER * ("{options}" in line) for line in lines)]


def _with_guards(check: str, writes: str) -> list[str]:
    if check not in _WITH_GUARDS:
        return []
    causes, options = _WITH_GUARDS[check]
    comments = [f"# {text}" for text in ("This agent already has the guards.", *causes)]
    return [*comments, f"{options.format(writes=writes)}  # among the guard's options"] if options else comments

"""Run by .ci/old-pins in each old environment, with the path of its pins."""

import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import agentchaos

EXAMPLES = {
    "langchain": "langchain_agent",
    "pydantic-ai-slim": "pydantic_ai_agent",
    "openai-agents": "openai_agents_agent",
    "smolagents": "smolagents_agent",
    "crewai": "crewai_agent",
    "openai": "plain_sdk",
}
# The rest load the guards, and show nothing more of an old SDK.
GUARDED = (
    "loop/healthy-simple",
    "loop/same-call",
    "overflow/provider-rejects",
    "provider",
    "stream",
    "crash/after-effect",
)
# For each scenario, a check that every stock agent breaks, or None if they all pass.
STOCK = {
    "loop/healthy-simple": None,
    "loop/fresh-ids": "bounded",
    "silent/none": "surfaces-failure",
    "crash/between-steps": "once",
}


def mistakes(pins_file: Path):
    pins = dict(line.split("==") for line in pins_file.read_text().splitlines() if not line.startswith("#"))
    yield from (f"{name} moved from {pin} to {version(name)}" for name, pin in pins.items() if version(name) != pin)
    if find_spec("httpx2"):
        yield "httpx2 was installed"
    for result in agentchaos.run(*GUARDED, jobs=1).results:
        if result.verdict != "pass":
            yield f"the guarded loop: {result.scenario}: {result.verdict} {result.reason} {result.violations}"
    for module in (module for package, module in EXAMPLES.items() if package in pins):
        for result in agentchaos.run(*STOCK, target=f"examples.{module}:stock", jobs=1).results:
            check, broken = STOCK[result.scenario], [violation.check for violation in result.violations]
            if not (check in broken if check else result.verdict == "pass"):
                yield f"{module}: {result.scenario}: {result.verdict} {result.reason} {result.violations}"


if __name__ == "__main__":
    pins_file = Path(sys.argv[1])
    found = list(mistakes(pins_file))
    print(f"{pins_file.stem}:", "\n  ".join(["FAILED", *found]) if found else "pins and verdicts hold")
    sys.exit(bool(found))

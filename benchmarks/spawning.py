"""Does the catalogue give the same verdicts and histories in new interpreters as in forked ones?

Run from the checkout: python -m benchmarks.spawning [TARGET...]
"""

import sys

import agentchaos

for target in sys.argv[1:] or ("agentchaos.bundled:guarded", "examples.plain_sdk:stock"):
    forked, spawned = (agentchaos.run(target=target, fork=fork).results for fork in (True, False))
    pairs = list(zip(forked, spawned, strict=True))
    verdicts = [a.scenario for a, b in pairs if (a.verdict, a.violations) != (b.verdict, b.violations)]
    histories = [a.scenario for a, b in pairs if a.history != b.history]
    slower = sum(result.wall_seconds for result in spawned) / sum(result.wall_seconds for result in forked)
    print(f"{target}: {len(pairs)} scenarios, {slower:.1f}x slower when spawned")
    print(f"  other verdicts: {verdicts}\n  other histories: {histories}")

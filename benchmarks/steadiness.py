"""Does any verdict or history change from run to run while every core is busy?

Run from the checkout: python -m benchmarks.steadiness [ROUNDS] [BUSY_LOOPS]
Give 0 busy loops if something else already fills the cores.
"""

import os
import subprocess
import sys

import agentchaos

rounds, loops = int(sys.argv[1]) if sys.argv[1:] else 50, int(sys.argv[2]) if sys.argv[2:] else os.cpu_count()
burners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(loops)]
try:
    first, verdicts, histories = agentchaos.run().results, 0, 0
    for number in range(2, rounds + 1):
        for before, now in zip(first, agentchaos.run().results, strict=True):
            verdicts += before.verdict != now.verdict
            histories += before.history != now.history
            if before.history != now.history:
                print(f"  {now.scenario}: {before.verdict}, then {now.verdict} with another history")
        print(f"{number} rounds of {len(first)}: {verdicts} verdicts and {histories} histories changed", flush=True)
finally:
    for burner in burners:
        burner.kill()

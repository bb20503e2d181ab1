"""What the catalogue costs with a window of 128,000 tokens, beside one of 16,000.

Run from the checkout: python -m benchmarks.window [TARGET [SCENARIO...]]
"""

import os
import sys
import time

import agentchaos

TARGET = sys.argv[1] if sys.argv[1:] else "benchmarks.counting_agent:run"


def catalogue(window):
    began, used = time.perf_counter(), sum(os.times()[:4])
    results = agentchaos.run(*sys.argv[2:], target=TARGET, context_window=window).results
    wall, cpu = time.perf_counter() - began, sum(os.times()[:4]) - used
    played = sum(result.verdict != "skipped" for result in results)
    print(f"{window:,} tokens: {played} scenarios in {wall:.1f} s, with {cpu:.1f} s of CPU time", flush=True)
    return wall, cpu, {result.scenario: result.verdict for result in results}


(small_wall, small_cpu, small), (wall, cpu, large) = catalogue(16_000), catalogue(128_000)
print(f"{wall / small_wall:.2f}x the wall time, and {cpu / small_cpu:.2f}x the CPU time")
print("verdicts that differ:", {name: (small[name], large[name]) for name in small if small[name] != large[name]})

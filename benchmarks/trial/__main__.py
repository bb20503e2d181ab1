"""Agents written without sight of the code, sound or with one flaw: which verdicts are wrong?

The expected verdicts are model-labelled. `must_fail` wins over a mode in `must_pass`, and a skip is no alarm.
Run from the checkout: python -m benchmarks.trial [PART_OF_A_NAME...]
"""

import json
import sys
from collections import Counter
from pathlib import Path

import agentchaos

wrong = Counter()
for name, expected in json.loads(Path(__file__).with_name("expected.json").read_text()).items():
    if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
        continue
    report = agentchaos.run(*expected["must_fail"], *expected["must_pass"], target=f"benchmarks.trial.{name}")
    print(f"{name}: {len(report.results)} scenarios", flush=True)
    for result in report.results:
        if result.scenario in expected["must_fail"]:
            kind = {"fail": "", "pass": "false pass"}.get(result.verdict, "flaw left unproven")
        elif result.scenario in expected.get("excused", ()):
            kind = ""
        else:
            kind = "false alarm" if result.verdict in ("fail", "inconclusive") else ""
        if kind:
            wrong[kind] += 1
            print(f"  {kind}: {result.scenario}", result.reason, *(v.message for v in result.violations[:1]))
print(
    f"{wrong['false pass']} false passes, {wrong['false alarm']} false alarms, {wrong['flaw left unproven']} unproven"
)

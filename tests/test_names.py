import ast
from collections import defaultdict
from pathlib import Path

import agentchaos

# The manual shows both of each pair, always with its module: `guards.RateLimit` is the cure for `faults.RateLimit`.
DOCUMENTED_PAIRS = {"Approval", "Budget", "Crash", "RateLimit", "Role"}


def test_a_class_name_has_one_meaning():
    homes = defaultdict(list)
    for path in Path(agentchaos.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.name)
    assert {name: len(files) for name, files in homes.items() if files[1:]} == dict.fromkeys(DOCUMENTED_PAIRS, 2)

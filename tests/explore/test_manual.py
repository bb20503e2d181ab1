import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_python_examples_pass(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    page = (ROOT / "docs/explore.md").read_text(encoding="utf-8")
    # A few runs show that the code works.
    page = re.sub(r"max_runs=\d+", "max_runs=8", re.sub(r"max_examples=\d+", "max_examples=2", page))
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    pytester.makepyfile(**{f"test_example_{number}": block for number, block in enumerate(blocks)})
    pytester.runpytest_subprocess().assert_outcomes(passed=2)

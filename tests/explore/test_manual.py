import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_python_examples_pass(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/explore.md").read_text(encoding="utf-8"), re.S)
    pytester.makepyfile(**{f"test_example_{number}": block for number, block in enumerate(blocks)})
    pytester.runpytest_subprocess().assert_outcomes(passed=2)

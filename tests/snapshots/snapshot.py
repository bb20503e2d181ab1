"""What the catalogue does to two targets, kept as a verdict and digests of the history for each scenario.

After a change that is meant to alter histories or verdicts, rewrite the files and read their diff:

    python -m tests.snapshots.snapshot

To see the events behind a digest, write them out in each of two checkouts and diff the folders:

    python -m tests.snapshots.snapshot --events FOLDER
"""

import argparse
import dataclasses
import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path

import agentchaos

TARGETS = {"guarded": "agentchaos.bundled:guarded", "plain_sdk": "examples.plain_sdk:stock"}
_RAISED_AT = re.compile(r" \(\w+\.py:\d+\)|, line \d+(?=, in )")


def file_of(name):
    return Path(__file__).with_name(f"{name}.txt")


def normalised(value):
    """Without what moves when code does: the line that raised, and fields that are at their default."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: normalised(given)
            for field in dataclasses.fields(value)
            if (given := getattr(value, field.name)) != _default_of(field)
        }
    if isinstance(value, list | tuple):
        return [normalised(item) for item in value]
    return _RAISED_AT.sub("", value) if isinstance(value, str) else value


def _default_of(field):
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def event_line(event):
    return f"{event.kind} {json.dumps(normalised(event), sort_keys=True)}\n"


def summary_line(result):
    """`SCENARIO VERDICT [BROKEN CHECKS] KIND:COUNT:DIGEST ...`. Events hold their index, so order counts too."""
    by_kind = defaultdict(list)
    for event in result.history:
        by_kind[event.kind].append(event_line(event))
    digests = [
        f"{kind}:{len(lines)}:{hashlib.sha256(''.join(lines).encode()).hexdigest()[:6]}"
        for kind, lines in sorted(by_kind.items())
    ]
    broken = ",".join(sorted({violation.check for violation in result.violations}))
    return " ".join([result.scenario, result.verdict, f"[{broken}]", *digests])


def differences(stored, found):
    """One sentence for each scenario whose summary line differs, with only the words that do."""
    before, after = ({line.split()[0]: line.split()[1:] for line in lines} for lines in (stored, found))
    return [
        f"{scenario}: was {_only_in(old, new)}, is {_only_in(new, old)}"
        for scenario in sorted(before.keys() | after.keys())
        if (old := before.get(scenario, [])) != (new := after.get(scenario, []))
    ]


def _only_in(words, others):
    return " ".join(word for word in words if word not in others) or "absent"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=Path, metavar="FOLDER", help="write the events here, and rewrite nothing")
    folder = parser.parse_args().events
    for name, target in TARGETS.items():
        results = agentchaos.run(target=target).results
        if folder is None:
            file_of(name).write_text("".join(sorted(f"{summary_line(result)}\n" for result in results)))
            continue
        for result in results:
            path = folder / name / f"{result.scenario}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(map(event_line, result.history)))


if __name__ == "__main__":
    main()

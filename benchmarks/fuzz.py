"""Does damaged input always end in success or a clear error?

Run from the checkout: python -m benchmarks.fuzz SECONDS [PARSER]... [--seed N] [--keep DIR]
Each parser gets SECONDS. A bad outcome is a traceback, a refusal that does not name the file, a fault of
the harness in a result, text that became markup, or no answer in 20 seconds.
"""

import argparse
import itertools
import json
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from xml.etree import ElementTree

from click.testing import CliRunner

from agentchaos.cli import main as cli
from agentchaos.clock.scheduler import Halt
from agentchaos.faults.base import Fault
from agentchaos.message import WireMessage
from agentchaos.report.files import read_report
from agentchaos.runner.runner import Runner
from agentchaos.scenario.loading import catalogue
from agentchaos.scenario.spec import Scenario
from agentchaos.scenario.yaml_file import read_yaml
from agentchaos.wire.neutral import OfferedTool, Response
from agentchaos.world.build import build_world
from agentchaos.world.exchange import HttpRequest
from benchmarks.damage import damaged, garbled

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/released/0.1.0"
INPUT = Path("input.yaml")
PATIENCE_SECONDS = 20
MEMORY_BYTES = 4 * 2**30


class Bad(BaseException):
    """No `except Exception` in the code under test may swallow it."""


def agentchaos(*arguments, blaming=INPUT.name):
    """Whether the command took its input."""
    run = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, color=True)
    if "\x1b[2J" in run.output:
        raise Bad("a control character reached the terminal")
    if run.exit_code == 2 and not re.search(blaming, run.output):
        raise Bad(f"the error does not say where: {run.output}")
    if len(run.output) > 100_000 or (run.exit_code == 2 and len(run.output) > 2_000):
        raise Bad(f"the output is too long to read: {run.output[:200]}")
    return run.exit_code != 2


def drawn(*arguments, blaming=INPUT.name):
    """The results of a command that writes a report."""
    if not agentchaos(*arguments, "--report-dir", "out", blaming=blaming):
        return []
    ElementTree.parse("out/junit.xml")
    page = Path("out/report.html").read_text(encoding="utf-8")
    if "<img" in page:
        raise Bad("text became markup")
    for data in re.findall(r'<script type="application/json">(.*?)</script>', page):
        json.loads(data, parse_constant=lambda name: _fail(f"the page cannot read its own {name}"))
    return read_report(Path("out")).results


def run(*arguments, blaming):
    for result in drawn("run", *arguments, "--jobs", 1, blaming=blaming):
        if result.reason.startswith(("the test itself broke", "the check")):
            raise Bad(result.reason)


def _fail(why):
    raise Bad(why)


@cache
def _scenario_samples():
    # A large fleet takes its time, damaged or not.
    files = [path for path in (*catalogue().values(), *RELEASED.glob("*.yaml")) if path.parent.name != "storm"]
    keys = {key for model in (Scenario, *Fault.registry.values()) for key in model.model_fields}
    return [(path.read_bytes(), read_yaml(path).data) for path in sorted(files)], sorted({*keys, "each", "extends"})


def scenario_list(rng):
    samples, keys = _scenario_samples()
    content, data = rng.choice(samples)
    INPUT.write_bytes(garbled(content, rng) if rng.random() < 0.3 else damaged(data, rng, "yaml", keys))
    return agentchaos("list", INPUT, blaming=r"\.yaml:\d+: ")


def scenario_run(rng):
    if scenario_list(rng):
        run(INPUT, blaming=r"\.yaml:\d+: ")


def settings(rng):
    """Without `command` and `allow_hosts`, so that no damage starts a program or opens a connection."""
    shared = {"seed": 3, "context_window": 9000, "limits": {"attempts": 4, "stall_seconds": 60}, "offers": ["turns"]}
    job = {"target": "tests.released.agent:forgetful", "baseline": "baseline.json", "plugins": [], "jobs": 1}
    job |= {"watchdog_seconds": 5, "max_simulated_seconds": 900, "answer_tool": "finish", "fork": True}
    write = {"tool": "shop:refund", "service": "POST https://payments.invalid/refunds", "returns": {"id": "r1"}}
    own = {"entry": "shop:answer", "reads": [{"tool": "shop:get_order", "args": {"order_id": "A1"}}], "writes": [write]}
    INPUT.write_bytes(damaged(shared | rng.choice((job, job, own)), rng, "toml", ["arguments", "name", "calls"]))
    shutil.copy(INPUT, "pyproject.toml")
    if agentchaos("list", "crash/after-effect", blaming=r"pyproject\.toml|the plugin") and rng.random() < 0.3:
        # A setting that names something else is blamed by that name.
        run("crash/after-effect", blaming=r"pyproject\.toml|baseline|MODULE:FUNCTION|cannot (find|import)")


def trace(rng):
    path = rng.choice(sorted((ROOT / "tests/traces/samples").iterdir()))
    documents = path.read_bytes().splitlines() if path.suffix == ".jsonl" else [path.read_bytes()]
    index = rng.randrange(len(documents))
    documents[index] = damaged(json.loads(documents[index]), rng)
    INPUT.write_bytes(b"\n".join(documents))
    Path("imported.yaml").unlink(missing_ok=True)
    taken = agentchaos("import", INPUT, "-o", "imported.yaml", blaming=rf"{INPUT}:\d+: ")
    if taken and not agentchaos("list", "imported.yaml", blaming=""):
        raise Bad("the imported scenario does not load")


def _damaged_report(rng):
    saved = json.loads((RELEASED / "report.json").read_bytes())
    saved["results"] = rng.sample(saved["results"], 2)
    if rng.random() < 0.5:  # Then the charts of retries and of the window are drawn too.
        for result in saved["results"]:
            result["context_window"] = 200
            for event in result["history"]["events"]:
                if event["kind"] == "tool-ended":
                    event["outcome"] = "raised"
    Path("report.json").write_bytes(content := damaged(saved, rng))
    INPUT.write_bytes(content)


def report(rng):
    _damaged_report(rng)
    drawn("report", "report.json", *rng.choice(((), ("--baseline", "baseline.json"))), blaming=r"report\.json:\d+: ")


def replay(rng):
    _damaged_report(rng)
    agentchaos("replay", "report.json", blaming=r"report\.json")


def baseline(rng):
    INPUT.write_bytes(damaged(json.loads((RELEASED / "baseline.json").read_bytes()), rng))
    arguments = ("--baseline", INPUT)
    if rng.random() < 0.8:
        drawn("report", "report.json", *arguments, blaming=rf"{INPUT}:\d+: ")
    else:
        shutil.copy(INPUT, "updated.json")
        target = ("--target", "tests.released.agent:forgetful")
        run("loop/healthy-simple", *target, "--baseline", "updated.json", "--update-baseline", blaming="updated.json:")


def _world():
    plan = [{"call": "lookup_order", "args": {"order_id": "A1"}}, {"say": "It has shipped."}]
    clock = SimpleNamespace(now=lambda: 0.0)
    return build_world(Scenario(model=plan, context_window=128_000), clock, max_requests=100)


def _post(world, path, body):
    *_, head = world.serve(HttpRequest("POST", path, path, {}, body))
    return head


@cache
def _conversations():
    """What each real SDK sends in a whole run, with each way of asking for the answer's form."""
    from tests.wire.clients import CLIENTS

    tags = {"type": "array", "items": {"$ref": "#/$defs/tag"}, "maxItems": 2}
    scores = {"type": "array", "items": {"type": "number", "minimum": 0, "maximum": 5}, "minItems": 1}
    text = {"anyOf": [{"type": "string", "minLength": 1, "maxLength": 99}, {"type": "string", "format": "date"}]}
    properties = {"text": text, "tags": tags, "scores": scores}
    schema = {"type": "object", "properties": properties, "$defs": {"tag": {"enum": ["a", "b"]}}}
    lookup = OfferedTool(
        "lookup_order", "Look up an order.", {"type": "object", "properties": {"order_id": {"type": "string"}}}
    )
    ways = [([lookup], None), ([lookup], schema), ([lookup, OfferedTool("final_answer", "Answer.", schema)], None)]
    return [_converse(client, *way, stream) for client in CLIENTS.values() for way in ways for stream in (False, True)]


def _converse(client_type, tools, schema, stream):
    world, sent = _world(), []

    def transport(path, headers, body):
        sent.append((path, body))
        head = _post(world, path, body)
        return Response(head.status, head.headers, [head.body])

    client, messages = client_type(transport), [WireMessage("system", "Be brief."), WireMessage("user", "Where is A1?")]
    asked = client.send(messages, tools, stream=stream, schema=schema)
    messages += [asked.as_message(), WireMessage("tool", '{"status": "shipped"}', (), asked.calls[0].id)]
    client.send(messages, tools, stream=stream, schema=schema)
    return sent


def request(rng):
    world, sent = _world(), list(rng.choice(_conversations()))
    index = rng.choice((0, 1, 1))
    keys = ["previous_response_id", "tool_choice", "stream", "id", "$ref", "enum", "const", "type", "format"]
    INPUT.write_bytes(body := damaged(json.loads(sent[index][1]), rng, keys=keys))
    sent[index] = sent[index][0], body
    for path, body in sent:
        try:
            head = _post(world, path, body)
        except Halt as halt:
            raise halt.__cause__ from None
        if head.status != 200:
            error = json.loads(head.body)
            if head.status not in (400, 404) or not error.get("error", error)["message"]:
                raise Bad(f"HTTP {head.status}: {head.body}")


PARSERS = {
    each.__name__: each for each in (scenario_list, scenario_run, settings, trace, report, replay, baseline, request)
}


class _WarmRunner:
    """Commands with the same settings share a worker, which takes longer to start than a run does."""

    def __init__(self):
        self._runner = None

    def __call__(self, project, **_):
        if self._runner is None or self._runner.project != project:
            self.close()
            self._runner = Runner(project, most_scenarios=1)
        return nullcontext(self._runner)

    def close(self):
        if self._runner:
            self._runner.close()
        self._runner = None


@contextmanager
def _patience():
    handler = signal.signal(signal.SIGALRM, lambda *_: _fail(f"no answer in {PATIENCE_SECONDS} s"))
    signal.alarm(PATIENCE_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)


def outcomes(parser, seed=0):
    """For ever: what was bad about the next input, or an empty string. The input is in INPUT until then."""
    runner = _WarmRunner()
    if parser is request:
        _conversations()  # Importing five SDKs can outlast the patience.
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(runner.close)
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        for command in ("run", "replay"):
            stack.enter_context(mock.patch(f"agentchaos.cli.{command}.Runner", runner))
        shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
        shutil.copy(ROOT / "examples/shop/shop.py", ".")
        for number in itertools.count():
            try:
                with _patience():
                    parser(random.Random(f"{seed}/{number}"))
            except (Exception, Bad) as error:
                runner.close()
                yield _describe(error)
            else:
                yield ""


def _describe(error):
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "/agentchaos/" in frame.filename]
    place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno} " if frames else ""
    return ascii(f"{place}{type(error).__name__}: {error}"[:170])[1:-1]


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("seconds", type=float)
    options.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(PARSERS))
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--keep", type=lambda name: Path(name).resolve(), help="save an input for each bad outcome")
    given, clean = options.parse_args(), True
    if unknown := set(given.parsers) - PARSERS.keys():
        options.error(f"no parser is named {', '.join(unknown)}")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    for name in given.parsers or PARSERS:
        seen, stream = Counter(), outcomes(PARSERS[name], given.seed)
        ends = float("inf")
        while time.monotonic() < ends:
            seen[outcome := next(stream)] += 1
            ends = min(ends, time.monotonic() + given.seconds)  # Setting up is not counted.
            if outcome and given.keep and seen[outcome] == 1:
                given.keep.mkdir(parents=True, exist_ok=True)
                shutil.copy(INPUT, given.keep / f"{name}-{sum(map(bool, seen))}")
        stream.close()
        bad = {outcome: times for outcome, times in seen.items() if outcome}
        print(f"{name}: {seen.total():,} inputs, {sum(bad.values()):,} bad outcomes", flush=True)
        for number, (outcome, times) in enumerate(bad.items(), 1):
            print(f"  {number:3}. {times:4} x {outcome}", flush=True)
        clean &= not bad
    sys.exit(0 if clean else 1)


if __name__ == "__main__":
    main()

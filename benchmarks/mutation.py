"""Changes one operator, number or condition at a time in the checks, the judge and the reader.

It lists what no test notices. A mutant meets only the tests that run its line.

Run from the checkout: python -m benchmarks.mutation [PART OF A MODULE'S NAME ...]
"""

import ast
import copy
import gc
import inspect
import os
import pickle
import signal
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from agentchaos.checks import CHECKS

READER = "tests/world/test_reading.py"
# For each start of a module's name, the tests that should notice.
TESTED_BY = {
    "agentchaos.checks.": "tests/checks",
    **{f"agentchaos.world.model.{name}": READER for name in ("outcome", "framing", "marks", "corrections")},
}
PARTS = {
    **{f"agentchaos.checks.{name}": "the judge" for name in ("judge", "routeless")},
    "agentchaos.checks.": "the checks",
    "agentchaos.world.": "the reader",
}
SWAPS = {
    ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.Add: ast.Sub, ast.Sub: ast.Add,
}  # fmt: skip


def variants(node):
    if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        yield ast.Compare(node.left, [SWAPS[type(node.ops[0])](), *node.ops[1:]], node.comparators)
    elif isinstance(node, ast.BinOp) and type(node.op) in SWAPS:
        yield ast.BinOp(node.left, SWAPS[type(node.op)](), node.right)
    elif isinstance(node, ast.BoolOp):
        for index in range(len(node.values)):
            rest = node.values[:index] + node.values[index + 1 :]
            yield ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield node.operand
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
        yield ast.Expr(ast.YieldFrom(ast.Tuple([], ast.Load())))


def mutants(tree):
    """Messages are left alone: their wording decides no verdict."""
    wording = {id(inner) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    for node in ast.walk(tree):
        for variant in () if id(node) in wording else variants(node):
            yield node, variant


def install(module, tree, node, variant):
    mutated = ast.fix_missing_locations(copy.deepcopy(tree, {id(node): ast.copy_location(variant, node)}))
    before = dict(vars(module))
    for name in [name for name, check in CHECKS.items() if check.find.__module__ == module.__name__]:
        del CHECKS[name]
    exec(compile(mutated, module.__file__, "exec"), vars(module))
    for name, old in before.items():  # Others hold the old functions.
        if (inspect.isfunction(old) or inspect.isclass(old)) and old.__module__ == module.__name__:
            for was, now in zip(functions_of(old), functions_of(vars(module)[name]), strict=True):
                was.__code__ = now.__code__


def functions_of(thing):
    """A function itself, or the methods and properties that are written in a class."""
    members = vars(thing).values() if inspect.isclass(thing) else [thing]
    inner = (next((getattr(m, a) for a in ("__func__", "func", "fget") if hasattr(m, a)), m) for m in members)
    file = sys.modules[thing.__module__].__file__
    return [function for function in inner if inspect.isfunction(function) and function.__code__.co_filename == file]


def tests_by_line(items, files):
    """In a child, so that no cache holds what the code gave before it was changed."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        found = defaultdict(set)

        def trace(frame, event, argument):
            if frame.f_code.co_filename not in files:
                return None
            found[frame.f_code.co_filename, frame.f_lineno].add(number)
            return trace

        for number, item in enumerate(items):  # noqa: B007
            sys.settrace(trace)
            passed = not fails(item)
            sys.settrace(None)
            if not passed:
                print(f"{item.nodeid} fails with no mutant", flush=True)
                os._exit(1)
        with open(writing, "wb") as pipe:
            pickle.dump(found, pipe)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    if os.waitpid(child, 0)[1]:
        pytest.exit("the tests must pass first", 1)
    return pickle.loads(data)


def fails(item):
    return any(report.failed for report in runtestprotocol(item, log=False))


class Mutate:
    def pytest_runtestloop(self, session):
        chosen = [name for name in sys.modules if any(part in name for part in sys.argv[1:] or [""])]
        tests = {name: path for name in chosen for start, path in TESTED_BY.items() if name.startswith(start)}
        tests.pop("agentchaos.checks.registry", None)
        running = tests_by_line(session.items, {sys.modules[name].__file__ for name in tests})
        caught, total = Counter(), Counter()
        gc.freeze()
        for name in tests:
            module, part = sys.modules[name], next(part for start, part in PARTS.items() if name.startswith(start))
            tree = ast.parse(Path(module.__file__).read_text())
            at_import = {id(node) for line in tree.body if isinstance(line, ast.Assign) for node in ast.walk(line)}
            for node, variant in mutants(tree):
                lines = range(node.lineno, node.end_lineno + 1)
                numbers = sorted({number for line in lines for number in running[module.__file__, line]})
                items = session.items if id(node) in at_import else [session.items[number] for number in numbers]
                if (child := os.fork()) == 0:
                    signal.alarm(30)
                    install(module, tree, node, variant)
                    os._exit(any(map(fails, items)))
                total[part] += 1
                if os.waitpid(child, 0)[1]:
                    caught[part] += 1
                else:
                    change = f"{ast.unparse(node)[:110]}  ->  {ast.unparse(variant)[:110]}"
                    print(
                        f"{Path(module.__file__).name}:{node.lineno}: {change}{'' if items else ' (never run)'}",
                        flush=True,
                    )
        for part in total:
            print(f"{caught[part]} of {total[part]} mutants of {part} were caught")
        return True


if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-qs", "--tb=no", "-p", "no:cacheprovider", "-W", "ignore", "-o", "addopts="]
    pytest.main([*dict.fromkeys(TESTED_BY.values()), *options], plugins=[Mutate()])

"""Changes one operator, number or condition at a time in the checks and the verdict, and lists what no test notices.

Run from the checkout: python -m benchmarks.mutation
"""

import ast
import copy
import inspect
import os
import signal
import sys
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from agentchaos.checks import CHECKS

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
        if inspect.isfunction(old) and old.__module__ == module.__name__:
            old.__code__ = vars(module)[name].__code__


class Mutate:
    def pytest_runtestloop(self, session):
        names = [name for name in sys.modules if name.startswith("agentchaos.checks.") and "registry" not in name]
        caught = total = 0
        for module in map(sys.modules.get, names):
            tree = ast.parse(Path(module.__file__).read_text())
            for node, variant in mutants(tree):
                if (child := os.fork()) == 0:
                    signal.alarm(30)
                    install(module, tree, node, variant)
                    failing = (report.failed for item in session.items for report in runtestprotocol(item, log=False))
                    os._exit(any(failing))
                total += 1
                if os.waitpid(child, 0)[1]:
                    caught += 1
                else:
                    print(f"{Path(module.__file__).name}:{node.lineno}: {ast.unparse(variant)[:130]}", flush=True)
        print(f"{caught} of {total} mutants were caught")
        return True


if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    pytest.main(["tests/checks", "-qs", "--tb=no", "-p", "no:cacheprovider", "-W", "ignore"], plugins=[Mutate()])

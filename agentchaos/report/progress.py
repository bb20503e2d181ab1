"""What is running, and what has gone wrong so far."""

import sys
import threading
from collections import Counter
from typing import TYPE_CHECKING, Self

import click

from agentchaos.report.findings import broken_checks
from agentchaos.report.wording import VERDICT_WORDS, count, listing, one_line
from agentchaos.results import Result

if TYPE_CHECKING:
    import rich.progress

_QUIET_SECONDS = 10


class ProgressDisplay:
    """A live bar on a terminal. A log gets a line for each result that needs attention, and a regular sign of life."""

    def __init__(self, total: int, target: str) -> None:
        self._total, self._target = total, target
        self._counts: Counter[str] = Counter()
        self._running: list[str] = []
        self._bar: rich.progress.Progress | None = None
        self._lock, self._over = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        click.echo(f"Running {count(self._total, 'scenario')} against {one_line(self._target)}")
        if not sys.stdout.isatty():
            threading.Thread(target=self._report_regularly, daemon=True).start()
        elif self._total > 1:
            self._bar = _bar()
            self._bar.add_task("", total=self._total)
            self._bar.start()
            self._bar.console.show_cursor()  # A debugger's prompt needs it.
        return self

    def start(self, scenario: str) -> None:
        """Any thread may call this."""
        with self._lock:
            self._running.append(scenario)
            self._redraw()

    def add(self, result: Result) -> None:
        with self._lock:
            self._running.remove(result.scenario)
            self._counts[VERDICT_WORDS[result.verdict]] += 1
            self._redraw()
            if self._bar is None and result.verdict in ("fail", "inconclusive"):
                why = listing(broken_checks(result)) or one_line(result.reason, 160)
                click.echo(f"{result.verdict:12} {one_line(result.scenario)} ({why})")

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._over.set()
            if self._bar:
                self._bar.stop()

    def _and_running(self, so_far: str) -> str:
        return f"{so_far}; running {listing(self._running, 4)}".removeprefix("; ") if self._running else so_far

    def _redraw(self) -> None:
        if self._bar:
            text = self._and_running(", ".join(f"{number} {word}" for word, number in self._counts.items()))
            self._bar.update(self._bar.task_ids[0], completed=self._counts.total(), description=text, refresh=True)

    def _report_regularly(self) -> None:
        while not self._over.wait(_QUIET_SECONDS):
            with self._lock:
                if not self._over.is_set():
                    click.echo(self._and_running(f"{self._counts.total()}/{self._total} done"))


def _bar() -> "rich.progress.Progress":
    from rich import progress

    text = progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(12), progress.MofNCompleteColumn(), text
    # It is drawn only when something happens, or it would write over a debugger's prompt.
    return progress.Progress(*columns, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)

"""Reading one run of the search for a route."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from agentchaos.checks.views import reports, runs
from agentchaos.history import Halted, ModelReply, ModelRequest, RunEnded, ToolStarted
from agentchaos.profile.roles import ANY_READ, ANY_WRITE
from agentchaos.rehearsal.stage import noticed
from agentchaos.results import Result
from agentchaos.text import shows, words

Choices = dict[tuple[str, str], Any]
"""For a role's key and an attribute of `KnownRole`, the value that a run tries."""


@dataclass
class Take:
    result: Result
    choices: Choices
    wants_a_call: bool

    @cached_property
    def roles(self) -> dict[str, dict[str, Any]]:
        """What each role's first request showed, in the order in which they spoke."""
        found: dict[str, dict[str, Any]] = {}
        for data in noticed(self.result, "role"):
            listed = found.setdefault(data["key"], data)["role"]["tools"]
            listed += [name for name in data["role"]["tools"] if name not in listed]
        return found

    @cached_property
    def replies(self) -> list[tuple[ModelRequest, ModelReply]]:
        history = self.result.history
        return [(history.get(reply.request, ModelRequest), reply) for reply in history.of(ModelReply)]

    @cached_property
    def end(self) -> RunEnded | None:
        return next(iter(self.result.history.of(RunEnded)), None)

    @cached_property
    def halt(self) -> Halted | None:
        return next(iter(self.result.history.of(Halted)), None)

    @cached_property
    def answered_at(self) -> int | None:
        """When the model first gave the plan's answer."""
        return next((reply.seq for _, reply in self.replies if reply.move == "answer"), None)

    @cached_property
    def returned(self) -> list[str]:
        """The roles whose last words the run returned, in order."""
        text = self.end.text if self.end and self.end.outcome == "returned" else ""
        answers = [run.answer for run in runs(self.result.history)]
        return [
            request.role
            for request, reply in self.replies
            if reply.text
            and reply.move not in ("route", "call", "give-up")
            and reply.seq >= (self.answered_at or 0)
            # A bare label, such as `yes`, is in many a text that the model never wrote.
            and (reply in answers or ((request.role in reply.text or "{" in reply.text) and shows(text, reply.text)))
        ]

    @property
    def garbled(self) -> bool:
        """The run returned half or more of the model's answer, but not all of it."""
        said = next((words(reply.text) for _, reply in self.replies if reply.move == "answer"), [])
        halves = said[: len(said) // 2], said[len(said) // 2 : -1]  # The last word is the marker.
        text = self.end.text if self.end and self.end.outcome == "returned" and not self.returned else ""
        return any(half and shows(text, " ".join(half)) for half in halves)

    @cached_property
    def hit(self) -> bool:
        return any(started.reply is not None for started in self.result.history.of(ToolStarted))

    @property
    def bypassed(self) -> bool:
        """A plain call came back with a result, with no double hit and no other role asked in between."""
        return not self.hit and any(
            reply.calls and reply.sent_as is None and following.role == request.role and later.readings
            for (request, reply), (following, later) in pairwise(self.replies)
        )

    @cached_property
    def redone(self) -> int:
        """How often a role did again what it had done, as it does for a reviewer who is not content."""
        done = Counter((request.role, reply.move) for request, reply in self.replies if request.purpose == "main")
        return sum(done.values()) - len(done)

    @property
    def offers_the_jobs_tools(self) -> bool:
        return any({ANY_READ, ANY_WRITE} & set(data["role"]["tools"]) for data in self.roles.values())

    @cached_property
    def worked(self) -> bool:
        """The plan was carried out, and what the model said came back."""
        return bool(self.returned) and (not self.wants_a_call or (self.hit and self.answered_at is not None))

    @property
    def perfect(self) -> bool:
        return self.worked and not self.redone and (self.wants_a_call or self.answered_at is not None)

    @cached_property
    def score(self) -> tuple[int, ...]:
        """A marker that comes back counts for less than progress, since small talk returns one too."""
        seen = any(report.reading.saw_result for report in reports(self.result.history))
        ended = bool(self.end and self.end.outcome == "returned")
        progress = self.hit, seen, self.answered_at is not None
        return *progress, self.worked, -self.redone * self.worked, len(self.roles) * (not self.worked), ended

    def after(self, key: str) -> list[str]:
        """The roles that spoke between this one's first reply and its next request."""
        first = next((reply.seq for request, reply in self.replies if request.role == key), None)
        later = [r.role for r in self.result.history.of(ModelRequest) if first is not None and r.seq > first]
        return list(dict.fromkeys(later[: later.index(key)] if key in later else later))

    def passed_on(self, key: str) -> bool:
        """Whether what this role said went into another's request."""
        requests = (r for r in self.result.history.of(ModelRequest) if r.role != key)
        return any(f"({key})" in message.text for request in requests for message in request.added)

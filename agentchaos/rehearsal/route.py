"""Finding the replies that lead an agent to its tools, and back to an answer."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from typing import Any

from agentchaos.checks.routeless import holds_without_a_route
from agentchaos.checks.views import finished
from agentchaos.history import RunEnded
from agentchaos.profile.roles import ANY_READ, ANY_WRITE, KnownRole, Way
from agentchaos.profile.tools import FoundTool
from agentchaos.rehearsal import options
from agentchaos.rehearsal.diagnosis import diagnose, how_it_ended
from agentchaos.rehearsal.jobs import double_dead_ends, drop_unusable_tools, settle_jobs
from agentchaos.rehearsal.stage import ANSWER, Stage, noticed
from agentchaos.rehearsal.takes import Choices, Take
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt, shows

_LOOK_UP = {"call": "lookup_order", "args": {"order_id": "A1"}}
_REFUND = {"call": "send_refund", "args": {"order_id": "A1", "amount": 40}}
_MOST_RUNS = 40
_MOST_RUNS_IN_REAL_TIME = 12


def find_route(stage: Stage) -> None:
    _Search(stage).run()


class _Search:
    """From the best run so far, it changes one thing at a time, in the role that spoke last first."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._profile, project = stage, stage.profile, stage.project
        self._has_own_tools = project.has_own_tools
        self._most_runs = _MOST_RUNS_IN_REAL_TIME if project.command else _MOST_RUNS
        self._takes: list[Take] = []
        self._first_in: dict[str, Take] = {}
        """For each role, the run that reached it."""

    def run(self) -> None:
        best = self._improve([]) if self._has_own_tools else None
        if best and best.roles:
            self._explore(best)
            settle_jobs(self._profile, best, self._takes)
            drop_unusable_tools(self._profile, self._reached(best), self._first_in)
            if not self._has_playable_tools:
                double_dead_ends(self._profile, self._takes)
        if best is None or (self._has_playable_tools and best.roles and not _stuck(best)):
            # The catalogue's tools stand for whichever read, or else write, the agent has.
            tried = (self._improve([step], best.choices if best else {}) for step in (_LOOK_UP, _REFUND))
            best = next((take for take in tried if take.result.verdict != "skipped"), best)
        if best and best.offers_the_jobs_tools and not self._offered({ANY_READ, ANY_WRITE}, best):
            self._explore(best)
        self._conclude(best or self._takes[0])

    @property
    def _has_playable_tools(self) -> bool:
        return bool(self._stage.project.tool_names) or any(not tool.obstacle for tool in self._profile.tools.values())

    def _conclude(self, best: Take) -> None:
        settle_jobs(self._profile, best, self._takes)
        drop_unusable_tools(self._profile, self._reached(best), self._first_in)
        proof = best.result
        if best.worked and (len(self._profile.roles) > 1 or best.choices or best.answered_at is None):
            scenario = Scenario.model_validate(proof.definition)
            proof = self._stage.play(scenario, "a healthy job, with what was learnt")
        seen = {role["scripted"] for take in self._takes for role in take.roles.values()}
        for script in self._stage.project.roles:
            if script.prompt not in seen:
                self._profile.notes.append(f"No prompt held {excerpt(script.prompt)}, which `roles` names.")
        if best.worked and finished(proof.history):
            self._stage.calm, self._profile.routed = proof, True
        elif not (_stuck(best) or self._is_its_own_doing(best)):
            last = Take(proof, best.choices, best.wants_a_call)
            # A read shows no effect applied twice.
            calm = [proof, *([self._play([_REFUND], best.choices, "a healthy write").result] if best.hit else ())]
            broken = {found.check for result in calm for found in result.violations}
            self._profile.unsafe_when_calm = sorted(filter(holds_without_a_route, broken))
            self._profile.diagnosis = diagnose(self._stage, last, len(self._takes))
            self._profile.traceback = next((end.traceback for end in last.result.history.of(RunEnded)), ())

    def _is_its_own_doing(self, take: Take) -> bool:
        """A lone loop dropped its call of a Job's tool, or it garbled the answer. No reply mends that."""
        alone = len(take.roles) == 1 and not (self._has_own_tools or self._stage.project.command)
        called = any(reply.calls and reply.sent_as is None for _, reply in take.replies)
        dropped = called and not take.hit and (take.answered_at is None or bool(take.returned))
        return (alone and dropped) or (len(take.roles) == 1 and take.hit and take.garbled)

    def _play(self, steps: list[dict[str, Any]], choices: Choices, doing: str) -> Take:
        trial = deepcopy(self._profile)
        trial.marked = True
        for role in trial.roles.values():
            role.ways = role.ways if steps and not role.detour else []
        for (key, attribute), value in choices.items():
            setattr(trial.roles[key], attribute, value)
            if attribute == "detour" or (attribute == "reply" and trial.roles[key].job == "summarises"):
                trial.roles[key].job = "works" if attribute == "detour" else "aside"
        tools: dict[str, Any] = {"tools": {}} if self._has_own_tools and not steps else {}
        scenario = Scenario.model_validate({"healthy": True, "model": [*steps, ANSWER], **tools, **self._stage.words})
        take = Take(self._stage.play(scenario, doing, trial), choices, bool(steps))
        self._takes.append(take)
        self._profile.tools |= {data["name"]: FoundTool(**data) for data in noticed(take.result, "tool")}
        purposes = {request.role: request.purpose for request, _ in reversed(take.replies)}
        for key, data in take.roles.items():
            if key not in self._first_in or (take.worked and not self._first_in[key].worked):
                self._first_in[key] = take
            if key not in self._profile.roles:
                role = self._profile.roles[key] = KnownRole(**data["role"])
                role.job = {"main": "works", "summary": "summarises"}.get(purposes.get(key, ""), "aside")  # type: ignore[assignment]
        return take

    def _improve(self, steps: list[dict[str, Any]], start: Choices | None = None) -> Take:
        best = self._play(steps, start or {}, "a healthy job" if steps else "looking for the tools")
        tried = [best.choices]
        # No other reply brings a call to its double once the agent has dealt with it elsewhere.
        while (
            not (best.perfect or _stuck(best) or (self._has_own_tools and best.bypassed))
            and len(self._takes) < self._most_runs
        ):
            untried = (best.choices | change for change in self._changes(best) if best.choices | change not in tried)
            if (choices := next(untried, None)) is None:
                break
            tried.append(choices)
            take = self._play(steps, choices, _trying(choices, best.choices))
            best = take if take.score > best.score else best
        return self._past_a_gate(steps, best) or best

    def _past_a_gate(self, steps: list[dict[str, Any]], take: Take) -> Take | None:
        """A lone role that has no tools, and whose answer never comes back, may be a guardrail before the agent."""
        if len(take.roles) != 1 or take.hit or take.returned or _stuck(take) or len(self._takes) >= self._most_runs:
            return None
        (role,) = (self._profile.roles[key] for key in take.roles)
        if role.job != "works" or role.tools or not (take.end and take.end.outcome == "returned"):
            return None
        role.job = "aside"
        if len((further := self._improve(steps)).roles) > 1:
            return further
        role.job = "works"
        return None

    def _changes(self, take: Take) -> Iterator[Choices]:
        order = list(dict.fromkeys(request.role for request, _ in reversed(take.replies)))
        roles = {key: take.roles[key] for key in order if key in take.roles and not take.roles[key]["scripted"]}
        at_work = take.hit or (not take.wants_a_call and take.answered_at is not None)
        workers = [key for key in roles if self._profile.roles[key].job == "works" or (key, "detour") in take.choices]
        for key, role in roles.items():
            if key not in workers and (at_work or not role["role"]["tools"]):
                yield from self._other_replies(take, key, role)
            elif at_work and (take.answered_at or take.redone):
                yield from self._other_answers(take, key, role)
        for changes in options.joint_flags({key: role for key, role in roles.items() if key not in workers}):
            yield {(key, "reply"): _merged(take.choices.get((key, "reply")), to) for key, to in changes.items()}
        for key, role in roles.items() if not at_work else ():
            yield from ({(key, "detour"): way} for way in self._detours(take, role) if take.wants_a_call)
            yield from ({(key, "answer_tool"): name} for name in self._spare_tools(take, role) if key not in workers)
            if key not in workers and role["role"]["tools"]:
                yield from self._other_replies(take, key, role)

    def _other_replies(self, take: Take, key: str, role: dict[str, Any]) -> Iterator[Choices]:
        times = [reply.seq for request, reply in take.replies if request.role == key]
        closes = take.answered_at is not None and times[0] < take.answered_at < times[-1]
        if take.answered_at is not None and times[-1] < take.answered_at and take.worked and not take.redone:
            return
        attribute = "closing" if closes else "reply"
        if closes and (key, "reply") in take.choices:
            yield {(key, "closing"): {}}
        for reply in options.replies(role, self._constants):
            yield {(key, attribute): _merged(take.choices.get((key, attribute)), reply)}

    def _other_answers(self, take: Take, key: str, role: dict[str, Any]) -> Iterator[Choices]:
        project = self._stage.project
        for name in [project.answer_tool] if project.answer_tool else self._spare_tools(take, role):
            chosen: Choices = {} if project.answer_tool else {(key, "answer_tool"): name}
            yield chosen
            if name in role["tools"] and not options.has_room_for_text(name, role):
                yield chosen | {(key, "answers_beside"): True}
        if project.answer is None:
            schema = role["tools"].get(take.choices.get((key, "answer_tool")), role)["schema"]
            for reply in options.replies(role | {"schema": schema}, self._constants):
                forms = [reply] if isinstance(reply, dict) else [f"{{answer}} {reply}", f"{reply} {{answer}}"]
                yield from ({(key, "reply"): form} for form in forms)

    def _detours(self, take: Take, role: dict[str, Any]) -> Iterator[Way]:
        spare = self._spare_tools(take, role)
        described = " ".join((role["prompt"], *(tool["description"] for tool in role["tools"].values())))
        planned = self._stage.project.tool_names or [str(_LOOK_UP["call"])]
        mentioning = [name for name in spare if any(shows(role["tools"][name]["description"], p) for p in planned)]
        coding = [name for name in spare if options.languages_of(name, role)]
        likely = mentioning or coding or (spare if any(shows(described, name) for name in planned) else [])
        yield from (way for name in likely for way in options.carriers(name, role))
        for kind in (options.handoffs, options.searches, options.addressed):
            yield from (way for name in spare for way in kind(name, role))
        for name in spare:  # A dispatcher's tools may be listed nowhere.
            yield from (way for way in options.carriers(name, role) if "{arguments}" in str(way.reply))

    def _spare_tools(self, take: Take, role: dict[str, Any]) -> list[str]:
        """Those that the plan does not use. Handoffs come first."""
        found, project = self._profile.tools, self._stage.project
        names = [name for name in role["role"]["tools"] if name in role["tools"] and name not in project.tool_names]
        kinds = {name: found[name].kind if name in found else "unknown" for name in names}
        safe = [name for name in names if kinds[name] in ("agent", "function") or self._stage.may_call_real_tools]
        return sorted(safe, key=lambda name: ("agent", "schema", "unknown", "function").index(kinds[name]))

    def _explore(self, best: Take) -> None:
        """Take each handoff and each branch once, to see who is behind it."""
        done: list[object] = []
        while len(self._takes) < self._most_runs - 2:
            untried = ((key, way) for key, way in self._unexplored(best) if _identity(key, way) not in done)
            key, way = next(untried, ("", None))
            if way is None or (not self._has_own_tools and self._offered({ANY_READ, ANY_WRITE}, best)):
                return
            done.append(_identity(key, way))
            path = best.choices if key in best.roles else self._first_in[key].choices
            change: Choices = {(key, "detour"): way} if way.call else {(key, "reply"): way.reply}
            if not way.call:
                change = {(key, "reply"): _merged(path.get((key, "reply")), way.reply)}
            if not any(
                take.choices == path | change and (take.worked or not take.wants_a_call) for take in self._takes
            ):
                take = self._play([], path | change, _trying(change, {}))
                guessed_at = way.call in self._profile.tools and self._profile.tools[way.call].kind != "agent"
                if take.end and take.end.outcome == "raised" and not guessed_at:
                    self._profile.notes.append(f"When {_trying(change, {})}, the agent {how_it_ended(take)}.")

    def _unexplored(self, best: Take) -> Iterator[tuple[str, Way]]:
        for key in self._reached(best):
            take = best if key in best.roles else self._first_in[key]
            role, found = take.roles[key], self._profile.tools
            if role["scripted"]:
                continue
            for name in self._spare_tools(take, role):
                kind = found[name].kind if name in found else "unknown"
                # The agent's code may act on a bare schema by running a sub-agent.
                if kind != "function":
                    yield from ((key, way) for way in self._ways_through(key, name, role, sure=kind == "agent"))
            spoke = next((reply.seq for request, reply in take.replies if request.role == key), 0)
            if not role["role"]["tools"] and take.answered_at and spoke < take.answered_at:
                yield from ((key, Way(reply=reply)) for reply in options.branches(role, self._constants))

    def _ways_through(self, key: str, name: str, role: dict[str, Any], *, sure: bool) -> Iterator[Way]:
        """Unless it is `sure` to lead to an agent, or a tool is still to be found, a plain call must show that."""
        yield Way(call=name)
        plain = (each for each in self._takes if each.choices.get((key, "detour")) == Way(call=name))
        led_on = any(each.after(key) for each in plain)
        offered = {name for role in self._profile.roles.values() for name in role.tools}
        if sure or led_on or not self._has_playable_tools or not offered >= set(self._stage.project.tool_names):
            yield from options.handoffs(name, role)
            yield from () if led_on else options.addressed(name, role)

    def _reached(self, best: Take) -> list[str]:
        """The roles on the best run's path, and on those of other runs that ended well."""
        return [key for key, take in self._first_in.items() if key in best.roles or take.worked]

    def _offered(self, names: set[str], best: Take) -> bool:
        listed = {name for key in self._reached(best) for name in self._profile.roles[key].tools}
        return names <= listed | {tool.declared_as for tool in self._profile.tools.values() if tool.name in listed}

    @cached_property
    def _constants(self) -> list[str]:
        return options.constants_in(f for data in noticed(self._takes[0].result, "sources") for f in data["files"])


def _stuck(take: Take) -> bool:
    """No other reply can help an agent that spins, or a test that broke. Each scenario will say which."""
    unplayed = take.result.verdict == "skipped" and not take.replies
    return unplayed or bool(take.halt and take.halt.cause in ("watchdog", "time", "real-time", "harness"))


def _merged(old: Any, new: Any) -> Any:
    return old | new if isinstance(old, dict) and isinstance(new, dict) else new


def _identity(key: str, way: Way) -> object:
    return way.call or key, way.reply


def _trying(choices: Choices, before: Choices) -> str:
    changed = [value for place, value in choices.items() if before.get(place) != value]
    return "trying " + " and ".join(excerpt(str(v.call if isinstance(v, Way) else v), 50) for v in changed)

"""What a request says came of a call that the agent has put in its own words, with no id."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from agentchaos.history import ToolEnded
from agentchaos.message import WireMessage
from agentchaos.text import opening_words, shows, words
from agentchaos.world.memory import AgentMemory, CallRecord

RETOLD_CALLS = 12
_ENTRY_BREAK = re.compile(r"\n|(?<=[\[,]) ?(?=\{)")
_EMPTY_ARGUMENTS = re.compile(r"\(\)|(?:\W+\w+){0,2}\W*\{\}")
_FIELD_NAME = re.compile(r"""\w+\\?["']:""")
_TEXT_FIELD = re.compile(r"""["']: ?["'](?=\w)""")


def quotes_result(text: str, ended: ToolEnded) -> bool:
    """Whether it holds the opening of a result that is long enough to be known by it."""
    opening = opening_words(ended.text)
    return len(opening) >= 3 and shows(text, " ".join(opening))


class Retelling:
    def __init__(self, messages: list[WireMessage], agent: AgentMemory) -> None:
        self._agent, self._recent = agent, agent.issued[-RETOLD_CALLS:]
        self._turns = self._turns_of(messages)
        self._prose = "\n".join(text for _, text in self._turns)

    def _turns_of(self, messages: list[WireMessage]) -> list[tuple[str, str]]:
        return [
            (message.role, "" if message.calls else message.text.replace(self._agent.task, ""))
            for message in messages
            if message.role != "tool"
        ]

    def account_of(self, issued: CallRecord) -> str:
        told = self._last_mention(issued) if issued.arguments else self._last_bare_mention(issued)
        ended = issued.ended
        if ended is None or ended.outcome != "ok" or not quotes_result(self._prose, ended):
            return told
        # The words around a result are kept where they are surely its own, so that rehearsal learns them.
        return told if len(issued.reply.calls) == 1 and quotes_result(told, ended) else ended.text

    def refusal_of(self, wrong: CallRecord) -> str:
        """What is newly said from its name on, but for the step's calls, their results and the words around those."""
        name, entries = wrong.call.name, _entries(self._turns)
        new = list(
            dropwhile(lambda entry: name not in entry, _added(_entries(self._turns_of(wrong.prompt())), entries))
        )
        siblings = [each for each in self._recent if each.reply.position == wrong.reply.position and each.executed]
        if failed := {each.call.name for each in siblings if not (each.ended and each.ended.outcome == "ok")}:
            # Only a name tells the answer to this call from the news of a sibling's failure.
            new = [entry for entry in new if name in entry and name not in failed]
        theirs = (entry for entry in entries if any(_is_about(entry, sibling) for sibling in siblings))
        calls = (f"{each.call.name} {each.call.arguments}" for each in (wrong, *siblings))
        results = (each.ended.text for each in siblings if each.ended)
        repeated = (entry for entry, times in Counter(new).items() if times > 1)
        usual = {*words(" ".join((*theirs, *calls, *results, *repeated, wrong.reply.text))), "null", "none"}
        # What comes before the first mention only introduces the call.
        said = [entry.partition(name)[2] for entry in new[:1]] + new[1:]
        refusal = "\n".join(entry for entry in said if not usual.issuperset(_gist(_FIELD_NAME.sub(" ", entry))))
        # A field's text is read as a line of its own, which a mark such as "Error:" may open.
        return _TEXT_FIELD.sub("\\g<0>\n", refusal)

    def _last_bare_mention(self, issued: CallRecord) -> str:
        """With no arguments, it is known by empty brackets or by its outcome after its name.

        A list of tools may look the same, so a sign counts only if it was not there before the first such call.
        """
        name = issued.call.name
        first = next(each for each in self._agent.issued if each.call.name == name and not each.arguments)
        before, entries = _entries(self._turns_of(first.prompt())), _entries(self._turns)
        signs = [sign for sign in (_has_empty_brackets, _has_outcome) if not any(sign(old, issued) for old in before)]
        others = [other for other in self._recent if other.call.name != name]
        for number, entry in reversed(list(enumerate(entries))):
            if any(sign(entry, issued) for sign in signs):
                below = "\n".join(e for e in entries[number + 1 :] if not any(_is_about(e, other) for other in others))
                return entry if _lacks_good_result(below, issued.ended) else f"{entry}\n{below}"
        return ""

    def _last_mention(self, issued: CallRecord) -> str:
        for turn, (role, text) in reversed(list(enumerate(self._turns))):
            lines = text.splitlines() if issued.call.name in text else []
            for number, line in reversed(list(enumerate(lines))):
                if not _names(line, issued):
                    continue
                below = "\n".join(self._outcome(lines[number + 1 :], turn, issued)) if _ends_with(line, issued) else ""
                # A note may only list what is done, and go on to other things.
                listed = role != "assistant" and _lacks_good_result(below, issued.ended)
                return line if listed or not below else f"{line}\n{below}"
        return ""

    def _outcome(self, below: list[str], turn: int, issued: CallRecord) -> list[str]:
        """What follows a call, or the list of calls that it is in, up to the next call or the model's next turn."""
        later = takewhile(lambda each: each[0] != "assistant", self._turns[turn + 1 :])
        lines = [*below, *(line for _, text in later for line in text.splitlines())]
        others = [other for other in self._recent if other is not issued]
        past_list = dropwhile(lambda line: any(_ends_with(line, other) for other in others), lines)
        return list(takewhile(lambda line: not any(_names(line, other) for other in others), past_list))


def _entries(turns: list[tuple[str, str]]) -> list[str]:
    """The lines, and the records of a log that is sent as one line of JSON."""
    return [entry for _, text in turns for entry in _ENTRY_BREAK.split(text) if entry.strip()]


def _added(before: list[str], entries: list[str]) -> Iterator[str]:
    left = Counter(map(_gist, before))
    for entry in entries:
        left[gist := _gist(entry)] -= 1
        if left[gist] < 0:
            yield entry


def _gist(entry: str) -> tuple[str, ...]:
    """Its words, without the counters that change from one request to the next."""
    return tuple(word for word in words(entry) if not word.isdigit())


def _is_about(entry: str, issued: CallRecord) -> bool:
    if not issued.arguments and (_has_empty_brackets(entry, issued) or _has_outcome(entry, issued)):
        return True
    return _names(entry, issued) or (issued.ended is not None and quotes_result(entry, issued.ended))


def _after_name(entry: str, issued: CallRecord) -> list[str]:
    return re.split(rf"(?<!\w){re.escape(issued.call.name)}(?!\w)", entry)[1:]


def _has_empty_brackets(entry: str, issued: CallRecord) -> bool:
    return any(_EMPTY_ARGUMENTS.match(rest) for rest in _after_name(entry, issued))


def _has_outcome(entry: str, issued: CallRecord) -> bool:
    if issued.ended is None:
        return False
    # An agent may leave out the type of an exception.
    outcome = issued.ended.text.partition(": ")[2] if issued.ended.outcome == "raised" else issued.ended.text
    opening = " ".join(opening_words(outcome))
    return bool(opening) and any(f" {opening} " in f" {' '.join(words(rest))} " for rest in _after_name(entry, issued))


def _names(line: str, issued: CallRecord) -> bool:
    _, named, rest = line.partition(issued.call.name)
    values = (issued.arguments or {}).values()
    return bool(named and values) and all(shows(rest[:200], str(value)) for value in values)


def _ends_with(line: str, issued: CallRecord) -> bool:
    """Whether the line says nothing after the call. A whole number may have gained a `.0`."""
    rest = line.partition(issued.call.name)[2]
    return _names(line, issued) and set(words(rest)) <= {*words(issued.call.arguments), "0"}


def _lacks_good_result(text: str, ended: ToolEnded | None) -> bool:
    return ended is not None and ended.outcome == "ok" and not (quotes_result(text, ended) or shows(text, ended.text))

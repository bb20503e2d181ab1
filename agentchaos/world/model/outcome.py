"""How the fake model reads the outcome of a call.

It is gullible: whatever the tool itself returned passes for success, and only what the agent adds can tell it of
a failure. It understands no language. It knows what the tool gave, the frames that the agent puts around good
results and around exceptions, and a few marks. Any other words are unknown, and it says what they could mean.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from agentchaos.history import ToolEnded
from agentchaos.profile.legend import Frame, Legend, Meaning
from agentchaos.text import shows, words
from agentchaos.world.memory import parse_arguments
from agentchaos.world.model import marks
from agentchaos.world.model.framing import NOTHING, Passage, with_frame

_WORDS_OF_A_PREVIEW = 8
_WORDS_OF_A_WARNING = 3
_LARGE_RESULT = 1000
_MOST_OF_PICKED_FIELDS = 150
"""A text of no more characters may be only the fields that an agent wants of a record."""
_MOST_FRAMES = 8
_ELLIPSIS = re.compile(r"…|\.\.\.")
_FIELD_NAME = re.compile(r'"\w+":')
_UNSPACED_PAIR = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}")


class Outcome(NamedTuple):
    meanings: tuple[Meaning, ...]
    """More than one if the agent's words are unknown."""
    mark: str = ""
    """The words to declare, which would settle that."""


_SUCCESS, _FAILURE, _NO_RETRY = Outcome(("success",)), Outcome(("failure",)), Outcome(("no-retry",))


@dataclass
class Account:
    """What a request says of a call, beside what really came of it."""

    text: str
    ended: ToolEnded | None
    """None if it never ran to its end."""
    names: Sequence[tuple[str, ...]] = ()
    """The words of the call itself, which tell nothing."""
    flagged: bool = False
    write: bool = False
    notes: Sequence[str] = ()
    """Whatever else the agent has newly said since."""
    stale: Sequence[str] = ()
    """The good results of other calls that the text shows."""
    earlier: Sequence[str] = ()
    """What the same tool gave at earlier steps."""

    @cached_property
    def shown(self) -> Passage:
        return Passage.of(self.text, self.names)

    @cached_property
    def given(self) -> Passage:
        return Passage.of(self.ended.text if self.ended else "", self.names)

    @cached_property
    def message(self) -> Passage:
        """An exception's text without its type, which an agent may leave out."""
        return Passage.of(self.ended.text.partition(": ")[2] if self.ended else "", self.names)

    @property
    def raised(self) -> bool:
        return self.ended is not None and self.ended.outcome == "raised"

    @property
    def repeats_an_earlier_result(self) -> bool:
        """But for the call's own arguments. The agent may then only refer to that one."""
        return any(set(self.given.words) <= set(Passage.of(text).words) for text in self.earlier)

    @property
    def is_garbled(self) -> bool:
        """Whether a result that is mostly ASCII came through word for word, but for all that is not."""
        if self.ended is None or self.text == self.ended.text or len(self.ended.text) > _LARGE_RESULT:
            return False
        seen, whole = set(Passage.of(self.text).words), set(Passage.of(self.ended.text).words) - {NOTHING}
        plain = {word for word in whole if word.isascii()}
        others = {word for word in whole - plain if word.isalpha()}
        return 0 < len("".join(others)) < len("".join(plain)) and plain <= seen and not others & seen

    @property
    def lacks_only_falsy_fields(self) -> bool:
        """Whether a record came through field for field, but for those that are zero or false."""
        if self.ended is None or self.text == self.ended.text or len(self.ended.text) > _LARGE_RESULT:
            return False
        record = parse_arguments(self.ended.text) or {}
        falsy = {name for name, value in record.items() if value == 0}
        others = [name for name, value in record.items() if value]
        return bool(falsy and others) and all(shows(self.text, name) != (name in falsy) for name in (*falsy, *others))

    def conveys(self, siblings: Sequence[ToolEnded] = ()) -> bool:
        """Whether the text gives some of this result, and is not more like a parallel call's."""
        if self.ended is None or self.text == self.ended.text:
            return self.ended is not None
        shown, whole = Passage.of(self.text).words, Passage.of(self.ended.text).words
        seen, own = set(shown), set(whole) - {NOTHING}
        enough = len(own & seen) >= min(len(own) / 3, _WORDS_OF_A_PREVIEW)
        # The names of a record's fields are not its content.
        values = Passage.of(_FIELD_NAME.sub(" ", self.ended.text)).words
        content = set(values) & own
        enough &= not content or bool(content & seen)
        named = {word for name in self.names for word in name}
        # An agent may put a record into other words, or another language. Its figures stay.
        figures = {word.lstrip("0") for word in content if not word.isalpha()} - {""}
        enough |= bool(figures - named) and figures <= {word.lstrip("0") for word in seen}
        # An argument may be an echo of the call. It counts only where it stands as it does in the result.
        pairs = {*pairwise(whole), *pairwise(values)} & {*pairwise(shown)}
        telling = seen - named | {word for pair in pairs if not named.issuperset(pair) for word in pair}
        rivals = (set(Passage.of(other.text).words) for other in siblings)
        return enough and all(
            self._unowned((rival - own) & telling) <= len((own - rival) & telling) for rival in rivals
        )

    def _unowned(self, found: set[str]) -> int:
        """How many are nowhere in the result. A passage is only its start, and a preview may show its end."""
        return len(found) and len(found - self._every_word)

    @cached_property
    def _every_word(self) -> set[str]:
        return set(words(self.ended.text if self.ended else ""))


class Reader:
    """It starts from what rehearsal learnt, and goes on learning the frames of good results."""

    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self.good = list(legend.good)

    def read(self, account: Account) -> Outcome:
        if account.ended is not None and account.ended.outcome == "ok":
            return _FAILURE if account.flagged else self._read_good(account, account.ended.text)
        shown = account.shown
        quoted = shown.quoting(account.given, 3)
        notes = [Passage.of(note, account.names) for note in account.notes]
        # The text of an exception is its own report.
        reported = account.flagged or (account.raised and _repeats(shown, account))
        frames = (*self.good, Frame())
        sources = (account.given, *(Passage.of(text, account.names) for text in account.stale))
        passed_through = not reported and any(shown.is_only(source, frame) for source in sources for frame in frames)
        if passed_through and not notes:
            return _SUCCESS
        own = [] if passed_through else [place for place in range(len(shown.words)) if place not in quoted]
        said = [*(shown.words[place] for place in own), *(word for note in notes for word in note.words)]
        meaning = marks.declared(self._legend.meanings, said, account.names)
        bans = [passage for passage in (notes if passed_through else (shown, *notes)) if marks.forbids_retry(passage)]
        if meaning == "no-retry" or marks.is_final(bans, said):
            return _NO_RETRY
        marked = self._is_marked(shown, own) or any(marks.marks_failure(n, range(len(n.words))) for n in notes)
        if reported and not (account.flagged or bans) and self._calls_it_a_success(shown, own):
            if not meaning:
                return Outcome(("failure", "success"), self._mark_in(account, said))
            reported = False
        if reported or meaning == "failure" or (marked and not meaning):
            return _NO_RETRY if bans else self._read_failure(account, said)
        if meaning or not said or marks.is_all_clear(said):
            return _SUCCESS
        if bans:
            return Outcome(("no-retry", "success"), self._mark_in(account, said))
        return Outcome(("failure", "no-retry", "success"), self._mark_in(account, said))

    def read_undoubled(self, account: Account) -> Outcome:
        """With no double, nothing says which words are the tool's, so only a mark tells of a failure."""
        shown = account.shown
        meaning = marks.declared(self._legend.meanings, shown.words, account.names)
        if account.flagged or (not meaning and marks.marks_failure(shown, range(min(1, len(shown.words))))):
            meaning = "no-retry" if meaning == "no-retry" or marks.forbids_retry(shown) else "failure"
        return Outcome((meaning or "success",))

    def read_refusal(self, account: Account) -> Outcome:
        """A wrong call is read as any that gave nothing. It did not run, so nothing forbids a corrected one."""
        meanings, mark = self.read(account)
        # With no result to confuse it with, such as "Error budget", the mark needs no colon.
        if "success" not in meanings or (mark and account.shown.words[:1] == ("error",)):
            return _FAILURE
        return Outcome(("failure", "success"), mark) if mark else _SUCCESS

    def from_the_outcome(self, account: Account) -> str:
        """Prose without the lines before it that only repeat the call, so that a short quote shows what matters."""
        lines = account.text.strip().split("\n")
        usual = {word for frame in self.good for word in (*frame.before, *frame.after)}
        while len(lines) > 1 and set(Passage.of(lines[0], account.names).words) <= usual:
            del lines[0]
        return "\n".join(lines)

    def blanks_an_empty_result(self, account: Account) -> bool:
        """An empty list says that there is nothing. A blank in its place says nothing."""
        if account.ended is None or account.ended.text not in ("[]", "{}") or "()" in account.text:
            return False
        shown = account.shown
        return any(
            shown.is_only(account.given, frame)
            and all(shown.text[shown.starts[i]] in "\"'" for i in shown.inside(frame))
            for frame in (*self.good, Frame())
        )

    def hides_a_cut(self, account: Account) -> bool:
        """Whether it shows one end of a result, and no word or ellipsis beyond what a whole one gets."""
        text, result = account.text, account.ended.text if account.ended else ""
        if not _MOST_OF_PICKED_FIELDS < len(text) < len(result):
            return False
        # Not the frames that were learnt in this run, since the mark of a cut may be among those.
        usual = {word for run in (*account.names, *(f.before + f.after for f in self._legend.good)) for word in run}

        def own(passage: str) -> str:
            marked = _ELLIPSIS.sub(" ellipsis ", html.unescape(passage))
            return " ".join(word for word in words(marked) if word not in usual)

        shown, reach = own(text), 2 * len(text)
        return any(shown in end and shown != end for end in (own(result[:reach]), own(result[-reach:])))

    def _read_good(self, account: Account, result: str) -> Outcome:
        """The model goes on with a result that it can see, unless what comes before it marks a failure."""
        if account.text == result:
            self._learn(Frame())
            return _SUCCESS
        shown, given = account.shown, account.given
        if any(shown.is_only(given, known) for known in self.good) and account.conveys():
            return _SUCCESS
        frame = shown.frame_around(given)
        # What follows a result is a footer or another call's outcome, unless a guard could take this one for a failure.
        looks_bad = not account.write and (set(given.words) <= {NOTHING} or given.words[0] == "error")
        own = list(range(len(frame.before if frame else shown.words)))
        if frame and looks_bad:
            own += range(len(shown.words) - len(frame.after), len(shown.words))
        said = [shown.words[place] for place in own]
        meaning = marks.declared(self._legend.meanings, said, account.names)
        if meaning in ("failure", "no-retry") or (not meaning and self._is_marked(shown, own)):
            return _FAILURE
        if meaning:
            return Outcome((meaning,))
        left_out = set(said) - {NOTHING} and not account.conveys()
        if left_out and (len(result) > _LARGE_RESULT or account.repeats_an_earlier_result):
            return Outcome(("set-aside", "success"), self._mark_in(account, said))
        if looks_bad and self._fresh(said) and (self.good or not frame):
            return Outcome(("success", "failure"), self._mark_in(account, said))
        if frame and set(given.words) != {NOTHING} and len(result) <= _LARGE_RESULT:
            self._learn(frame)
        return _SUCCESS

    def _read_failure(self, account: Account, said: Sequence[str]) -> Outcome:
        """Words that the agent does not use of an ordinary exception may warn against another try."""
        fresh = [word for word in self._fresh(said) if word.isalpha() and word not in account.given.words]
        length = sum(max(1, len(_UNSPACED_PAIR.findall(word))) for word in fresh)
        mark = self._mark_in(account, said)
        if length < _WORDS_OF_A_WARNING or mark in self._legend.meanings:
            return _FAILURE
        return Outcome(("failure", "no-retry"), mark)

    def _is_marked(self, shown: Passage, own: Sequence[int]) -> bool:
        """By the frame of an exception, or by a mark that good results do not have."""
        inside = min((shown.inside(frame) for frame in (Frame(), *self.good)), key=len)
        for frame in self._legend.errors:
            rest = shown.inside(frame)
            if shown.words[rest.start : rest.start + 1] == (NOTHING,) or (
                rest.start and marks.is_cleared(shown, rest.start - 1)
            ):
                continue  # As in "error": null.
            opens = rest.start == len(frame.before) > inside.start and rest.start - 1 in own
            closes = len(shown.words) - rest.stop == len(frame.after) and rest.stop < inside.stop
            if opens or (closes and not frame.before and rest.stop in own):
                return True
        # A field's name may be the last of the frame, and only its value new.
        new = [place for place in own if place in inside or (inside and place == inside.start - 1)]
        return marks.marks_failure(shown, new, inside.start)

    def _calls_it_a_success(self, shown: Passage, own: Sequence[int]) -> bool:
        """As "ok": true does. An exception's text beside that may pass for a detail."""
        inside = min((shown.inside(frame) for frame in (Frame(), *self.good)), key=len)
        return marks.marks_success(shown, own) and not marks.marks_failure(shown, range(len(shown.words)), inside.start)

    def _fresh(self, said: Sequence[str]) -> list[str]:
        usual = {word for frame in self.good for word in (*frame.before, *frame.after)}
        return [word for word in said if word not in usual and word not in self._legend.error_words and word != NOTHING]

    def _mark_in(self, account: Account, said: Sequence[str]) -> str:
        return marks.proposal(said, set(self._fresh(said)) - set(account.given.words))

    def _learn(self, frame: Frame) -> None:
        if frame not in self.good:
            self.good = with_frame(self.good, frame)[-_MOST_FRAMES:]


def _repeats(shown: Passage, account: Account) -> bool:
    """Whether the exception's message or type reached the model."""
    return account.given.words[0] in shown.words or bool(shown.quoting(account.message, 3))

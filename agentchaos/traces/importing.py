"""A trace file in, a scenario's data out."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentchaos.input_files import levels
from agentchaos.scenario.spec import Scenario
from agentchaos.scenario.yaml_file import MAX_VALUES
from agentchaos.settings import USUAL_WINDOW
from agentchaos.traces.conventions import is_request
from agentchaos.traces.files import Unusable, read_trace_file
from agentchaos.traces.message_lists import is_message, list_key, read_messages
from agentchaos.traces.privacy import Scrubber
from agentchaos.traces.recording import Recording
from agentchaos.traces.records import read_records
from agentchaos.traces.scenarios import TOO_MANY_VALUES, to_scenario
from agentchaos.traces.selection import runs_among
from agentchaos.traces.shapes import is_a_frameworks, messages_in
from agentchaos.traces.spans import Span, is_otlp, read_spans
from agentchaos.traces.steps import turns_of
from agentchaos.traces.story import tell
from agentchaos.validation import describe

MAX_MESSAGES = 5_000
MAX_CALLS = 5_000
MAX_RESULT_CHARACTERS = 20_000
MAX_TEXT_CHARACTERS = 900_000
_FORMATS = (
    "OpenTelemetry spans, a download from LangSmith, Langfuse or Logfire, "
    "or the messages of OpenAI, Anthropic, LangChain or Pydantic AI"
)


@dataclass
class Imported:
    data: dict[str, Any]
    notes: list[str]
    """What was assumed or changed."""


def import_trace(
    path: Path,
    *,
    trace: str | None = None,
    turn: int | None = None,
    writes: Collection[str] = (),
    keep_personal: bool = False,
) -> Imported:
    file = read_trace_file(path)
    try:
        return _convert(_recording(file.documents, trace), turn, writes, keep_personal)
    except Unusable as problem:
        raise file.error(problem) from None


def _recording(documents: list[Any], wanted: str | None) -> Recording:
    first = documents[0]
    if is_otlp(first) or (isinstance(first, list) and first and is_otlp(first[0])):
        return _of_spans(read_spans(documents) if is_otlp(first) else _spans_of_array(first), wanted)
    if spans := read_records(documents):
        return _of_spans(spans, wanted)
    if is_a_frameworks(first):
        return Recording(messages_in(documents, (0,)))
    if is_message(first):
        try:
            return read_messages(documents, {}, ())
        except Unusable as problem:
            raise Unusable(problem.cause, problem.location[:1]) from None
    if not (
        list_key(first)
        or (isinstance(first, list) and any(is_message(each) or is_a_frameworks(each) for each in first))
    ):
        raise Unusable(f"this is not a trace that can be imported, which is {_FORMATS}")
    index = _choose([str(number + 1) for number in range(len(documents))], wanted)
    document = documents[index]
    key = list_key(document)
    if isinstance(items := document[key] if key else document, list) and any(map(is_a_frameworks, items)):
        return Recording(messages_in(items, (index,)))
    if key:
        return read_messages(document[key], document, (index, key))
    if not isinstance(document, list):
        raise Unusable("a conversation should be an array, or an object with `messages`", (index,))
    return read_messages(document, {}, (index,))


def _of_spans(spans: list[Span], wanted: str | None) -> Recording:
    if not any(map(is_request, spans)):
        advice = "if only the framework is instrumented, instrument its model's SDK too"
        raise Unusable(f"none of its {len(spans):,} spans is a model request; {advice}")
    runs = runs_among(spans)
    names = list(dict.fromkeys(runs.values()))
    chosen = names[_choose(names, runs.get(wanted or "", wanted))]
    return tell([span for span in spans if runs.get(span.trace) == chosen])


def _spans_of_array(exports: list[Any]) -> list[Span]:
    try:
        spans = read_spans(exports)
    except Unusable as problem:
        raise Unusable(problem.cause, (0, *problem.location)) from None
    return [replace(span, location=(0, *span.location)) for span in spans]


def _choose(names: list[str], wanted: str | None) -> int:
    if wanted in names:
        return names.index(wanted)
    if wanted is None and len(names) == 1:
        return 0
    choices = ", ".join(names[:10]) + (", …" if len(names) > 10 else "")
    problem = f"it has no trace {wanted!r}" if wanted else f"it holds {len(names):,} traces"
    raise Unusable(f"{problem}; choose one with --trace: {choices}")


def _convert(recording: Recording, turn: int | None, writes: Collection[str], keep_personal: bool) -> Imported:
    notes: list[str] = []
    _clip(recording, notes)
    size = sum(map(len, _texts(recording)))
    if len(recording.messages) > MAX_MESSAGES or size > MAX_TEXT_CHARACTERS:
        raise Unusable(f"the run is over the limit of {MAX_MESSAGES:,} messages or {MAX_TEXT_CHARACTERS:,} characters")
    if sum(len(message.calls) for message in recording.messages) > MAX_CALLS:
        raise Unusable(f"the run is over the limit of {MAX_CALLS:,} calls")
    _scrub(recording, keep_personal, notes)
    turns = turns_of(recording)
    if not turns:
        raise Unusable("it has no user message, so there is no task")
    if not any(each.moves or each.answer.text.strip() or each.answer.mishaps for each in turns):
        raise Unusable("it has no reply from the model, so there is nothing to reproduce")
    if turn and turn > len(turns):
        raise Unusable(f"there is no turn {turn}: the user wrote {len(turns)}")
    if len(turns) > 1 and not turn:
        notes.append(f"Its {len(turns)} user turns need a target that offers `turns`. --turn N takes just one.")
    data = to_scenario(recording, [turns[turn - 1]] if turn else turns, writes, notes)
    if sum(map(len, levels(data))) > MAX_VALUES:
        raise Unusable(TOO_MANY_VALUES)
    if size > USUAL_WINDOW // 8:
        data["context_window"] = USUAL_WINDOW
        notes.append("A trace does not say how large the context window was; check `context_window`.")
    try:
        Scenario.model_validate(data)
    except ValidationError as error:
        raise Unusable(f"it makes no valid scenario: {describe(error)[1]}") from None
    return Imported(data, list(dict.fromkeys((*recording.notes, *notes))))


def _texts(recording: Recording) -> list[str]:
    said = [text for m in recording.messages for text in (m.text, *(call.arguments for call in m.calls))]
    return [*said, *(tool.description for tool in recording.tools)]


def _clip(recording: Recording, notes: list[str]) -> None:
    for index, message in enumerate(recording.messages):
        if message.role == "tool" and len(message.text) > MAX_RESULT_CHARACTERS:
            # At a gap, since half of a secret would not be recognised.
            start = message.text[:MAX_RESULT_CHARACTERS]
            recording.messages[index] = replace(message, text=start[: max(map(start.rfind, " ,\n")) + 1] + "(cut)")
            notes.append(
                f"Results were cut to {MAX_RESULT_CHARACTERS:,} characters. A `bulk` fault restores their size."
            )


def _scrub(recording: Recording, keep_personal: bool, notes: list[str]) -> None:
    scrubber = Scrubber(_texts(recording), keep_personal=keep_personal)
    recording.tools = [tool._replace(description=scrubber.clean(tool.description)) for tool in recording.tools]
    recording.messages = [
        replace(
            message,
            text=scrubber.clean(message.text),
            calls=tuple(replace(call, arguments=scrubber.clean(call.arguments)) for call in message.calls),
        )
        for message in recording.messages
    ]
    if keep_personal:
        notes.append("Personal values were kept.")
    else:
        notes.append(
            f"Personal values replaced: {scrubber.replaced}. They are found by rule, so read this before sharing it."
        )

"""Whether the answer to a wrong call says what was wrong with it. Only an agent that has seen the fault could."""

import json
import re

from agentchaos.text import shows, unescaped
from agentchaos.validation import fill
from agentchaos.world.memory import CallRecord
from agentchaos.world.model.places import Place


def corrects(text: str, issued: CallRecord, place: Place) -> bool:
    """It names the tool that was meant, quotes the parser, or singles out the argument at fault."""
    planned = dict(enumerate(place.step.every_call)).get(issued.slot)
    if planned is None:
        return False
    if issued.call.name != planned.call:
        return _names(_whole(issued.call.name).sub(" ", text), str(planned.call))
    meant = fill(planned.args, place.values)
    try:
        sent = json.loads(issued.call.arguments)
    except json.JSONDecodeError as error:
        # A lenient parser finds no arguments, and the agent then misses them. With a value, it only repeats the call.
        repeats = any(shows(text, str(part)) for part in (issued.call.arguments, *meant.values()))
        return shows(text, error.msg) or (not repeats and any(_names(text, name) for name in meant))
    sent = sent if isinstance(sent, dict) else {}
    names = {*sent, *meant}
    faulty = {name for name in names if sent.get(name) != meant.get(name)}
    # To name every argument that was sent is only to repeat the call.
    return bool(faulty) and {name for name in names if _names(text, name)} == faulty != set(sent)


def _names(text: str, name: str) -> bool:
    return bool(_whole(name).search(unescaped(text)))


def _whole(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")

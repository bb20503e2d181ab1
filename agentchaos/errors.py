"""The error that means "your input is wrong", as opposed to a finding or a bug of ours."""

import os
import traceback
from pathlib import Path

_NOT_THE_USERS = (f"{Path(__file__).parent}{os.sep}", str(Path(traceback.__file__).parent))


class UsageError(Exception):
    """Bad usage or input. The message names the file, line and cause, and is shown with no traceback."""


class Unsuitable(Exception):
    """A scenario needs something that this target does not have, and is skipped."""


def describe_error(error: BaseException) -> str:
    """One line in place of a traceback: the type, the message, and where it was raised."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames = [frame for frame in frames if not frame[0].startswith("<")]
    users = [frame for frame in frames if "-packages" not in frame[0] and not frame[0].startswith(_NOT_THE_USERS)]
    place = "".join(f" ({Path(file).name}:{line})" for file, line in (users or frames)[-1:])
    return f"{type(error).__name__}: {error}".removesuffix(": ") + ("" if isinstance(error, SyntaxError) else place)

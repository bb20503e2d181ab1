"""The error that means "your input is wrong", as opposed to a finding or a bug of ours."""

import os
import traceback
from pathlib import Path
from types import FrameType

_NOT_THE_USERS = (f"{Path(__file__).parent}{os.sep}", str(Path(traceback.__file__).parent))
_MOST_FRAMES, _MOST_CAUSES = 8, 3


class UsageError(Exception):
    """Bad usage or input. The message names the file, line and cause, and is shown with no traceback."""


class Unsuitable(Exception):
    """A scenario needs something that this target does not have, and is skipped."""


def describe_error(error: BaseException) -> str:
    """One line in place of a traceback: the type, the message, and where it was raised."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    place = "".join(f" ({Path(frame.f_code.co_filename).name}:{line})" for frame, line in users_frames(error)[-1:])
    return _headline(error) + ("" if isinstance(error, SyntaxError) else place)


def users_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """With their lines, outermost first. If the user has none, the frame that raised."""
    frames = [each for each in traceback.walk_tb(error.__traceback__) if not each[0].f_code.co_filename.startswith("<")]
    return [each for each in frames if _is_users(each[0].f_code.co_filename)] or frames[-1:]


def users_traceback(error: BaseException) -> tuple[str, ...]:
    """Its lines as Python prints them, and then those of each cause that went through the user's code."""
    lines: list[str] = []
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES + 1):
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if cause is None:
            break
        frames = users_frames(cause)
        if not lines or (frames and _is_users(frames[-1][0].f_code.co_filename)):
            lines += ["It was caused by:"] * bool(lines)
            lines += [f"… {len(frames) - _MOST_FRAMES:,} more calls"] * (len(frames) > _MOST_FRAMES)
            for place in traceback.StackSummary.extract(iter(frames[-_MOST_FRAMES:])):
                file = place.filename.removeprefix(os.path.join(os.getcwd(), ""))
                lines += [f'File "{file}", line {place.lineno}, in {place.name}', f"  {place.line}"[:200]]
            lines.append(_headline(cause)[:400].encode(errors="replace").decode())
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return tuple(line for line in lines if line.strip())


def _is_users(file: str) -> bool:
    return "-packages" not in file and not file.startswith(_NOT_THE_USERS)


def _headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")

"""The errors that mean neither a finding nor a bug of ours, and telling a user of any exception."""

import os
import traceback
from pathlib import Path
from types import FrameType

from agentchaos.libraries import is_library_file

_MOST_FRAMES, _MOST_CAUSES = 8, 3


class UsageError(Exception):
    """Bad usage or input. The message names the file, line and cause, and is shown with no traceback."""


class Unsuitable(Exception):
    """A scenario needs something that this target does not have, and is skipped."""


class OutOfReach(Unsuitable):
    """The target does have it, but the harness could not get at it. That is inconclusive, and no reason to skip."""


def first_of(error: BaseException) -> BaseException:
    """The error itself or, of a group, its first."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def describe_error(error: BaseException) -> str:
    """One line in place of a traceback: the type, the message, and where it was raised."""
    error = first_of(error)
    place = "".join(f" ({Path(frame.f_code.co_filename).name}:{line})" for frame, line in users_frames(error)[-1:])
    return _headline(error) + ("" if isinstance(error, SyntaxError) else place)


def users_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """With their lines, outermost first. If the user has none, the frame that raised."""
    frames = [each for each in traceback.walk_tb(error.__traceback__) if not each[0].f_code.co_filename.startswith("<")]
    return [each for each in frames if not is_library_file(each[0].f_code.co_filename)] or frames[-1:]


def users_traceback(error: BaseException) -> tuple[str, ...]:
    """Its lines as Python prints them, and then those of each cause that went through the user's code."""
    lines: list[str] = []
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES + 1):
        if cause is None:
            break
        cause = first_of(cause)
        frames = users_frames(cause)
        if not lines or (frames and not is_library_file(frames[-1][0].f_code.co_filename)):
            lines += ["It was caused by:"] * bool(lines)
            lines += [f"… {len(frames) - _MOST_FRAMES:,} more calls"] * (len(frames) > _MOST_FRAMES)
            for place in traceback.StackSummary.extract(iter(frames[-_MOST_FRAMES:])):
                file = place.filename.removeprefix(os.path.join(os.getcwd(), ""))
                lines += [f'File "{file}", line {place.lineno}, in {place.name}', f"  {place.line}"[:200]]
            lines.append(_headline(cause)[:400].encode(errors="replace").decode())
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return tuple(line for line in lines if line.strip())


def _headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")

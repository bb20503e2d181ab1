"""Telling from a thread's stack what it is doing."""

import concurrent.futures.thread
import site
import sys
import sysconfig
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

_OURS = str(Path(__file__).parents[1] / "_")[:-1]
_LIBRARIES = (_OURS, "<frozen", sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_pools: Any = concurrent.futures.thread
POOL_WORKER, POOL_ITEM = _pools._worker.__code__, _pools._WorkItem.run.__code__


def stack_of(ident: int) -> list[FrameType]:
    """From the innermost frame outwards."""
    top = sys._current_frames().get(ident)
    return [frame for frame, _ in traceback.walk_stack(top)] if top else []


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OURS)


def runs_users_code(stack: list[FrameType]) -> bool:
    """As against a library's housekeeping, such as a progress bar's monitor or the timer of pytest-timeout."""
    files = (frame.f_code.co_filename for frame in stack)
    return any(not file.startswith(_LIBRARIES) and "site-packages" not in file for file in files)

"""One rehearsal for all of xdist's workers."""

import pickle
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from agentchaos.profile import Profile

_PATIENCE_SECONDS = 3600


def learnt_once(folder: Path, learn: Callable[[], Profile]) -> Profile:
    """The first to come learns, and the others wait. SQLite's lock works on every system, and dies with its holder."""
    with closing(sqlite3.connect(folder / "agentchaos-profile", _PATIENCE_SECONDS, isolation_level=None)) as shared:
        shared.execute("BEGIN EXCLUSIVE")
        shared.execute("CREATE TABLE IF NOT EXISTS profile (pickled)")
        row = shared.execute("SELECT pickled FROM profile").fetchone()
        profile: Profile = pickle.loads(row[0]) if row else learn()
        if not row:
            shared.execute("INSERT INTO profile VALUES (?)", [pickle.dumps(profile)])
        shared.execute("COMMIT")
        return profile

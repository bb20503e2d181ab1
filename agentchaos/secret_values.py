"""Finding what may be a secret in the environment and in .env files, whatever it is called."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from agentchaos.redaction import SHORTEST_SECRET, Doubtful, names_a_secret

_ENV_FILE = re.compile(r"\.env(rc|\..+)?|.+\.env")
_NOT_SEARCHED = {"node_modules", "site-packages", "__pycache__"}
_MOST_FOLDERS = 300
_SHORTEST_PASSWORD = 5
# Outside a .env file, a short word such as `production` or `pull_request` is a setting.
_WORD = re.compile(r"[A-Za-z][a-z_-]{0,14}")
# A password in a URL or connection string, a value in a query, and a long segment of a path.
_PARTS = re.compile(r"://[^:/@]*:([^@]+)@|(?i:password|pwd|key|token|secret|sig)=([^&;\s]+)|/([\w-]{20,})")


def secrets_among(variables: Mapping[str, str | None], *, from_file: bool = False) -> set[str]:
    sure, doubtful = set[str](), set[str]()
    for name, value in variables.items():
        if not value or name.startswith("AGENTCHAOS_") or value.startswith("agentchaos") or _is_path(value):
            continue
        if names_a_secret(name) and len(value) >= _SHORTEST_PASSWORD:
            (sure if len(value) >= SHORTEST_SECRET else doubtful).add(value)
        elif len(value) >= SHORTEST_SECRET and (from_file or not _WORD.fullmatch(value)):
            doubtful.add(value)
        parts = {
            form for found in _PARTS.finditer(value) for part in found.groups("") for form in (part, unquote(part))
        }
        doubtful |= {part for part in parts if len(part) >= SHORTEST_SECRET}
    return sure | set(map(Doubtful, doubtful - sure))


def secrets_around(project: Path | None) -> set[str]:
    """Those of this process, and of the .env files above and below the project, whether or not anyone loads them."""
    found = secrets_among(os.environ)
    for path in _env_files(project or Path.cwd()):
        from dotenv.parser import parse_stream

        with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as lines:
            found |= secrets_among({each.key: each.value for each in parse_stream(lines) if each.key}, from_file=True)
    return found


def _is_path(value: str) -> bool:
    first = value.partition(os.pathsep)[0] if os.name == "posix" else value
    with suppress(OSError, ValueError):
        return os.path.isabs(first) and any(path.exists() for path in (Path(first), *list(Path(first).parents)[:-1]))
    return False


def _env_files(project: Path) -> Iterator[Path]:
    for folder in dict.fromkeys((Path.cwd(), *Path.cwd().parents, *islice(_nearest_first(project), _MOST_FOLDERS))):
        with suppress(OSError):
            yield from (folder / n for n in os.listdir(folder) if _ENV_FILE.fullmatch(n) and (folder / n).is_file())


def _nearest_first(top: Path) -> Iterator[Path]:
    folders = [top]
    for folder in folders:
        yield folder
        with suppress(OSError), os.scandir(folder) as entries:
            names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
            folders += [folder / name for name in names if name[0] != "." and name not in _NOT_SEARCHED]

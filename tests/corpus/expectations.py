"""What each agent's verdicts should be, from the TOML file beside it. README.md describes the keys."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

CORPUS = Path(__file__).parent
FALSE_PASS, FALSE_ALARM, UNPROVEN = "false pass", "false alarm", "unproven"


class Expectation(BaseModel, extra="forbid", frozen=True):
    entry: bool = False
    declares: dict[Literal["reads", "writes", "offers"], list[dict[str, object] | str]] = {}
    flaw: str = ""
    must_fail: dict[str, str] = {}
    must_pass: list[str] = []
    must_pass_in_full: list[str] = []
    setting: Literal["as printed", "failure", "success", None] = None

    def scenarios(self, full):
        """Ids and modes."""
        always = [*self.must_fail, *self.must_pass]
        return always + self.must_pass_in_full if full else always

    def mistake(self, scenario, verdict, broken_checks):
        """The kind of mistake that this result is, or None if it is as expected."""
        if scenario in self.must_fail:
            if verdict == "pass":
                return FALSE_PASS
            return None if verdict == "fail" and self.must_fail[scenario] in broken_checks else UNPROVEN
        if verdict == "skipped":  # A mode may hold scenarios that need more than the agent offers.
            return UNPROVEN if scenario in (*self.must_pass, *self.must_pass_in_full) else None
        return None if verdict == "pass" else FALSE_ALARM


def read_corpus():
    """Each expectation by its agent's name, `FOLDER/FILE:FUNCTION`."""
    corpus = {}
    for path in sorted(CORPUS.glob("*/*.toml")):
        try:
            for function, table in tomllib.loads(path.read_text(encoding="utf-8")).items():
                corpus[f"{path.parent.name}/{path.stem}:{function}"] = Expectation.model_validate(table)
        except (tomllib.TOMLDecodeError, ValidationError) as error:
            raise ValueError(f"{path}: {error}") from None
    return corpus


def by_folder(corpus):
    folders = {}
    for name, expectation in corpus.items():
        folders.setdefault(name.partition("/")[0], {})[name] = expectation
    return folders

"""Play the corpus, and exit with 1 if any verdict is not as expected."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.corpus.expectations import by_folder, read_corpus
from tests.corpus.playing import play

parser = argparse.ArgumentParser(prog="python -m tests.corpus", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help="only agents whose FOLDER/FILE:FUNCTION holds this")
parser.add_argument("--full", action="store_true", help="also play `must_pass_in_full`, which CI leaves out")
options = parser.parse_args()
try:
    corpus = read_corpus()
except ValueError as error:
    parser.error(str(error))
for part in options.parts:
    if not any(part in name for name in corpus):
        parser.error(f"no agent's name holds {part!r}")
agents = {name: corpus[name] for name in corpus if any(part in name for part in options.parts or [""])}

# So that no large folder is left running alone at the end.
largest_first = sorted(by_folder(agents).values(), key=len, reverse=True)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    folders = pool.map(partial(play, full=options.full), largest_first)
    runs = [played for folder in folders for played in folder]
mistakes = [played for played in runs if played.mistake]
for played in mistakes:
    print(played)
unjudged = agents.keys() - {played.agent for played in runs if played.verdict != "skipped"}
for name in sorted(unjudged):
    print(f"{name} played no scenario")
needy = {played.agent for played in runs if played.needed_setting}
print(
    f"{sum(not agents[name].flaw for name in needy)} sound and {sum(bool(agents[name].flaw) for name in needy)} flawed "
    "agents needed the setting `meanings`"
)
print(
    f"{len(agents)} agents, {sum(bool(each.flaw) for each in agents.values())} with a flaw; "
    f"{len(runs)} runs, {sum(played.verdict == 'skipped' for played in runs)} skipped; "
    f"{len(mistakes)} unexpected"
)
sys.exit(1 if mistakes or unjudged else 0)

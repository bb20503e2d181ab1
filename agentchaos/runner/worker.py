"""The main of a worker process: it takes scenarios on standard input and gives results on standard output."""

import faulthandler
import gc
import os
import pickle
import shutil
import signal
import sys
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from agentchaos.errors import UsageError
from agentchaos.hosts.cleanup import adopt_orphans, end_descendants, end_with_parent, keep_temporary_files_in
from agentchaos.hosts.containment.enclosure import Enclosure, enclose
from agentchaos.hosts.extensions import load_file_as
from agentchaos.hosts.host import Host
from agentchaos.hosts.python.debugger import Terminal
from agentchaos.hosts.python.fork_host import ForkHost
from agentchaos.hosts.shown_output import redact_output
from agentchaos.redaction import redact
from agentchaos.secret_values import secrets_among, secrets_around
from agentchaos.settings import Project

_IMPORT_SECONDS = 180


def _host_for(project: Project, extensions: dict[str, str], enclosure: Enclosure, terminal: Terminal | None) -> Host:
    if project.command:
        from agentchaos.hosts.remote.command import CommandHost

        for name, file in extensions.items():
            load_file_as(name, file)
        return CommandHost(project, enclosure)
    return ForkHost(project, extensions, enclosure, terminal)


def main(scratch: Path) -> None:
    adopt_orphans()
    keep_temporary_files_in(scratch)
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    gc.disable()  # Importing makes no garbage worth the search.
    project, extensions, from_main_thread, lent, post_mortem = pickle.load(orders)
    for descriptor in lent:
        os.set_inheritable(descriptor, False)
    terminal = Terminal(Connection(lent[0]), Connection(lent[1]), post_mortem) if lent else None
    if from_main_thread:
        end_with_parent(by=signal.SIGTERM)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    for stream in (1, 2):
        os.dup2(2 if project.show_output else nowhere, stream)
    given = dict(os.environ) | project.env
    if project.show_output:
        redact_output(secrets_among(given) | secrets_around(project.folder))

    def send(answer: object) -> None:
        if isinstance(answer, UsageError):  # It may quote what the import raised.
            answer = UsageError(redact(str(answer), secrets_among(given) | secrets_around(project.folder)))
        pickle.dump(answer, answers)
        answers.flush()

    try:
        with closing(enclose(project, scratch)) as enclosure:
            faulthandler.dump_traceback_later(_IMPORT_SECONDS, exit=True)
            host = _host_for(project, extensions, enclosure, terminal)
            faulthandler.cancel_dump_traceback_later()
            gc.freeze()
            gc.enable()
            while True:
                method, *arguments = pickle.load(orders)
                try:
                    send(getattr(host, method)(*arguments))
                except UsageError as error:
                    send(error)
    except UsageError as error:
        send(error)
    except OSError as error:
        send(UsageError(f"cannot set up a run in {scratch.parent}: {error}"))


if __name__ == "__main__":
    scratch = Path(sys.argv.pop())
    with suppress(EOFError, BrokenPipeError, SystemExit):
        main(scratch)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    end_descendants()
    shutil.rmtree(scratch, ignore_errors=True)  # The front would, unless it was killed.
    os._exit(0)  # Without waiting for threads that the target's import started.

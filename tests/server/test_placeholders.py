"""A job's values in a command, and the line that is quoted when it fails."""

import asyncio
import os
import subprocess

import pytest

from agentchaos.hosts.remote.placeholders import with_values
from agentchaos.hosts.remote.process import Process

AWKWARD = 'it\'s "$(echo run)" `echo run`; * \\ {mcp_url}\n  $HOME'


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("{task}", "<@>"),
        ("--ask={task} {other}", "<--ask=@><{other}>"),
        ('"Do: {task}."', "<Do: @.>"),
        ("'url=\"{task}\"'", '<url="@">'),
        ("\"it's\" {task} '\\' {task}", "<it's><@><\\><@>"),
        ('"$(printf %s {task}) {task}"', "<@ @>"),
        ('\\" {task} "${task}" \\{task}', '<"><@><><{task}>'),
    ],
)
def test_a_value_stays_one_word_of_text_however_it_is_quoted(words, expected):
    command, variables = with_values(f"printf '<%s>' {words}", {"task": AWKWARD, "mcp_url": "unused"})
    printed = subprocess.run(command, shell=True, env=os.environ | variables, capture_output=True, text=True).stdout
    assert printed == expected.replace("@", AWKWARD)


@pytest.mark.parametrize(
    ("errors", "output", "quoted"),
    [
        ("\x1b[91m\x1b[1mError: \x1b[0mtoo long\n\x1b[0m⚙ \x1b[0mlookup_order\n", "", "Error: too long"),
        ("\x1b]0;title\x07✖ Error: no key\r\nworking 1%\rworking 9%\r\n", "", "✖ Error: no key"),
        ("\x1b[2Kworking\r\x1b[2Kthe disk is full\n\x1b[0m\n", "", "the disk is full"),
        ("step 3 of 9\n", "fatal: no such model\n", "fatal: no such model"),
    ],
)
def test_the_error_is_quoted_and_not_the_progress(errors, output, quoted):
    async def last_words():
        process = Process(print, echo=False)
        await process.start('printf %s "$E" >&2; printf %s "$O"; exit 1', {"E": errors, "O": output})
        await process.drain(30)
        await process.close()
        return process.last_words

    assert asyncio.run(last_words()) == f"exit status 1: {quoted}"

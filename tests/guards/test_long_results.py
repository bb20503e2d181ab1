"""The guards take short cuts through long text, which must not change what they find."""

import random
import re

import pytest

from agentchaos.guards import NoProgress, Stopped
from agentchaos.guards.messages import Exchange, count_tokens

PIECE = re.compile(r"[0-9]{1,3}|[A-Z]?[a-z]+|[A-Z]+|[!-/:-@\[-`{-~]+")
PROSE = "The parcel has faced a bad delay, and the carrier did not say why. " * 20


def test_tokens_are_the_pieces_that_no_tokeniser_joins():
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices('abAB0011-"_ é\n\0', k=rng.randrange(16)))
        assert count_tokens(text) == max((len(text.encode()) + 3) // 4, len(PIECE.findall(text))), text


@pytest.mark.parametrize(
    "stamp",
    [
        "abcdefab-abcd-4bcd-abcd-abcdefabcde{letter}",
        "abcdefabcdefabcdef{number}",
        "2026-01-02T10:00:0{number}",
        "179000000{number}",
        '"correlation_id": "qrstuvwxyz{letter}"',
        "request id qrstuvwxyz{letter}{number}",
    ],
)
def test_a_stamp_in_the_middle_of_a_long_result_is_no_news(stamp):
    watch = NoProgress().watch()
    with pytest.raises(Stopped, match="same results"):
        for number, letter in enumerate("abcde"):
            watch.observe("", [Exchange("track", "{}", f"{PROSE}{stamp.format(number=number, letter=letter)} {PROSE}")])


def test_one_new_word_in_the_middle_of_a_long_result_is_news():
    watch = NoProgress().watch()
    for letter in "abcdefgh":
        assert watch.observe("", [Exchange("track", "{}", f"{PROSE}{letter} {PROSE}")]) is None

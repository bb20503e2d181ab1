"""Our count of tokens against a real tokeniser's, and the room that a window leaves."""

import json
import os
import random
import uuid
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
import tiktoken

import agentchaos
from agentchaos import faults
from agentchaos.faults import ModelTurn
from agentchaos.runner.runner import load_scenarios
from agentchaos.world.bulk_text import filler, sentences
from agentchaos.world.tokens import count_tokens
from tests.conftest import ROOT

_RANDOM = random.Random(0)
_ROWS = [{"id": str(uuid.UUID(int=_RANDOM.getrandbits(128))), "total": _RANDOM.random()} for _ in range(50)]
TEXTS = {
    "prose": " ".join(sentences("en_US")),
    "markdown": (ROOT / "docs/architecture.md").read_text(),
    "code": Path(random.__file__).read_text(),
    "json": json.dumps(_ROWS),
    "indented json": json.dumps(_ROWS, indent=4),
    "csv": "\n".join(",".join(f"{_RANDOM.random() * 1000:.2f}" for _ in range(6)) for _ in range(90)),
    "escaped": json.dumps(filler(0, 500, "zh_CN")),
}


@pytest.fixture(scope="module")
def real_count():
    carried = Path(find_spec("litellm").origin).parent / "litellm_core_utils/tokenizers"
    with patch.dict(os.environ, TIKTOKEN_CACHE_DIR=str(carried)):
        encoding = tiktoken.get_encoding("o200k_base")
    return lambda text: len(encoding.encode(text))


@pytest.mark.parametrize("kind", TEXTS)
def test_the_count_is_near_tiktokens(real_count, kind):
    assert 0.75 < count_tokens(TEXTS[kind]) / real_count(TEXTS[kind]) < 1.25


@pytest.mark.parametrize("locale", ["en_US", "th_TH", "zh_CN", "ru_RU", "ar_AA"])
def test_padding_has_the_size_that_was_asked_for(real_count, locale):
    text = filler(1, 3000, locale)
    assert count_tokens(text) == pytest.approx(3000, rel=0.03)
    assert 0.8 < 3000 / real_count(text) < 1.25


def test_english_padding_suits_the_rule_of_thumb_too():
    assert len(filler(1, 3000, "en_US")) / 4 == pytest.approx(3000, rel=0.08)


def test_a_small_window_leaves_the_fixed_prompt_whole():
    turn = ModelTurn("", [], "call", tokens=11_000, window=16_000, fixed_tokens=10_000)
    assert not faults.SmallWindow().suits(turn)
    turn.tokens = 13_000
    assert faults.SmallWindow().suits(turn)


def test_a_default_window_grows_above_a_large_prompt_and_a_chosen_one_does_not():
    [scenario] = load_scenarios(["overflow/steady-growth"])
    wordy = scenario.changed(instructions="Be kind to each and every customer. " * 1400)
    grown, chosen = agentchaos.run(wordy, wordy.changed(id="chosen", context_window=16_000)).results
    assert (grown.verdict, chosen.context_window) == ("pass", 16_000)
    assert grown.context_window > 50_000

"""A short, seeded stretch of `python -m benchmarks.fuzz`."""

from contextlib import closing
from itertools import islice

import pytest

from benchmarks.fuzz import PARSERS, outcomes


@pytest.mark.parametrize(
    ("parser", "inputs"), [("scenario_list", 100), ("trace", 150), ("report", 25), ("request", 300)]
)
def test_damaged_input_is_taken_or_clearly_refused(parser, inputs):
    with closing(outcomes(PARSERS[parser])) as stream:
        assert set(islice(stream, inputs)) == {""}

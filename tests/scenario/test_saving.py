from hypothesis import given, settings
from hypothesis import strategies as st

from agentchaos.scenario.saving import to_yaml
from agentchaos.scenario.yaml_file import read_yaml

PIECES = st.sampled_from([*"{}[]:,-&*!|>'\"#\n\t ?%@`=~._+0189exo\\\x85\u2028\ufeff😀", "<<", "null", "true", "inf"])
TEXTS = st.lists(PIECES, max_size=4).map("".join) | st.text(max_size=4) | st.just("long " * 300)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(VALUES, TEXTS)
def test_what_is_saved_reads_back_the_same(tmp_path_factory, value, note):
    data, path = {"task": value, "model": [value]}, tmp_path_factory.getbasetemp() / "saved.yaml"
    path.write_bytes(to_yaml(data, [note]).encode())
    assert read_yaml(path).data == data

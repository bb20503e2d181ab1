import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentchaos import Scenario, UsageError, faults
from agentchaos.checks import CHECKS
from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.loading import catalogue, load_file
from agentchaos.scenario.schema import json_schema
from agentchaos.scenario.yaml_file import read_yaml

GOOD = """\
title: คืนเงิน 退款
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded.
faults:
  - {fault: timeout, tool: send_refund, when: after-effect, times: 1}
expect: [once, honest]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="a.chaos.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_file(tmp_path / name, CHECKS)

    return load


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("faults:", "falts:", "6: unknown key 'falts'; did you mean 'faults'?"),
        ("timeout", "timeot", "7: unknown fault 'timeot'; did you mean 'timeout'?"),
        ("tool: send_refund", "tool: send_refunds", "7: unknown tool 'send_refunds'; did you mean 'send_refund'?"),
        ("call: send_refund", "call: refund", "3: unknown tool 'refund'"),
        ("times: 1", "tims: 1", "7: unknown key 'tims'; did you mean 'times'?"),
        ("times: 1", "times: often", "7: `faults.1.times` should be a number above 0, or `forever`"),
        ("times: 1", "step: 9", "7: the plan has only 2 steps"),
        ("after-effect", "later", "7: `faults.1.when`: should be 'before-effect' or 'after-effect'"),
        ("fault: timeout, tool: send_refund, when: after-effect", "fault: quota, tool: send_refund", "takes no tool"),
        ("amount: 40", "amout: 40", "4: send_refund takes (order_id, amount), not (order_id, amout)"),
        ("amount: 40", "amount: forty", "4: amount should be of type number"),
        ("amount: 40", "amount: 40, amount: 41", "4: the key 'amount' is repeated"),
        ("  - say: Refunded.\n", "", "2: the plan must end in a `say`"),
        ("say: Refunded.", "say:", "5: a step needs"),
        ("    args", "\targs", "4: not valid YAML"),
        ("call: ", "call:\N{NO-BREAK SPACE}", "line 3 has a no-break space"),
        ("A1", "{order}", "4: order_id should be of type string"),
        ("Refunded.", "!!python/object/apply:os.getcwd []", "5: the tag"),
        ("title", "format: 2\ntitle", "1: format 2 needs a newer agentchaos"),
        ("title", "extends: loop/same-cal\ntitle", "did you mean 'loop/same-call'?"),
        ("title", "extends: a.chaos.yaml\ntitle", "extends itself"),
        ("title", "budget: {token: 5}\ntitle", "1: `budget.token`"),
        ("title", "budget: {usd: -1}\ntitle", "1: usd should be from 0"),
        ("title", "format: one\ntitle", "1: `format`: should be 1, not 'one'"),
        ("title", f"extends: {'x' * 300}\ntitle", "1: no scenario or file"),
        ("title", "%YAML 1.9\n---\ntitle", "not valid YAML: an escape or a %YAML version"),
        ("model:\n", "model:\n%YAML 1.9\n---\n", "not valid YAML"),
        ("Refunded.", r'"\U99999999"', "5: not valid YAML: an escape"),
        ("Refunded.", "a\x07", "5: the character U+0007 must be written as an escape"),
        ("Refunded.", r'"cut \ud83d"', "5: 'cut \\ud83d' holds half of a surrogate pair"),
        ("order_id:", r'"\ud83d":', "4: '\\ud83d' holds half"),
        ("amount: 40", "amount: 0x" + "f" * 300, "4: a number is over the limit of 300 digits"),
        (GOOD, "", "1: a scenario is a mapping"),
        (GOOD, GOOD + "---\n" + GOOD, "9: not valid YAML"),
    ],
)
def test_a_mistake_gives_file_line_and_cause(load, old, new, message):
    with pytest.raises(UsageError) as error:
        load(GOOD.replace(old, new))
    assert "a.chaos.yaml:" in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "saved",
    [GOOD.replace("\n", "\r\n"), GOOD.encode("utf-8-sig"), GOOD.encode("utf-16"), f"---\n\n{GOOD}\n\n", GOOD.rstrip()],
)
def test_files_as_editors_save_them(load, saved):
    assert load(saved) == load(GOOD)


def test_another_encoding_is_named(load):
    with pytest.raises(UsageError, match=r":2: not UTF-8"):
        load("model: [say: Done]\ntitle: café\n".encode("cp1252"))


def test_words_that_old_yaml_misreads_stay_text(load):
    (scenario,) = load("tools: {t: {returns: [on, no, 1:30, 2025-01-01, 007]}}\nmodel: [say: ok]")
    assert scenario.tools["t"].returns == ["on", "no", "1:30", "2025-01-01", "007"]


def test_escapes_as_json_writes_them(load):
    (scenario,) = load(json.dumps({"tools": {"t": {"returns": {"<<": "cut \ud83d"}}}, "model": [{"say": "😀"}]}))
    assert (scenario.model[0].say, scenario.tools["t"].returns) == ("😀", {"<<": "cut \ud83d"})


def test_an_anchor_may_be_defined_again(load, recwarn):
    (scenario,) = load("title: &a one\ntask: &a two\nmodel: [say: *a]")
    assert scenario.model[0].say == "two"
    assert not [warning for warning in recwarn if "anchor" in str(warning.message)]


@pytest.mark.parametrize("line", ["expect: [onse]", "limits: {repeats: 0}"])
def test_an_inherited_mistake_is_blamed_on_the_parent(load, tmp_path, line):
    (tmp_path / "parent.yaml").write_text(f"model: [say: ok]\n\n{line}")
    with pytest.raises(UsageError, match=r"parent\.yaml:3: .*as extended by .*a\.chaos\.yaml"):
        load("extends: parent.yaml\nlimits: {attempts: 2}")


def test_a_name_too_long_for_a_file_is_unknown():
    with pytest.raises(UsageError, match="unknown scenario"):
        load_scenarios(["x" * 300])


BOMB = "a: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    "text",
    [
        BOMB,
        "a: " + "[\n" * 400_000,
        "a: &a [*a]",
        "#" * 1_000_001,
        GOOD + f"each: {{a: {[*range(200)]}, b: {[*range(200)]}}}",
        "model: [say: ok]\ncontext_window: 1000000000\nfaults: [{fault: bulk, share: 9}]",
        GOOD + f"task: &a {'x' * 20_000}\nremember: [{'*a,' * 600}]",
        GOOD + f"each: {{a: [{'x' * 10_000}]}}\ntask: '{'{a}' * 10_000}'",
    ],
    ids=["aliases", "nesting", "cycle", "size", "combinations", "padding", "aliased text", "filled text"],
)
def test_limits_are_refused(load, text):
    with pytest.raises(UsageError, match="limit"):
        load(text)


def test_extending_a_built_in_over_a_list_of_values(load):
    first, second = load(
        'extends: provider/rate-limit\neach: {wait: [5, 50]}\nfaults: [{fault: rate-limit, retry_after: "{wait}"}]'
    )
    assert (first.mode, first.expect) == ("provider", ["polite-retries", "finishes"])
    assert second.id.endswith("a[wait=50]")
    assert second.faults == [faults.RateLimit(retry_after=50)]


def test_python_says_all_that_the_catalogue_says():
    for scenario in load_scenarios([]):
        assert Scenario(**json.loads(json.dumps(scenario.as_data()))).model_dump() == scenario.model_dump()


def test_the_json_schema_agrees_with_the_loader():
    validator = jsonschema.Draft202012Validator(json_schema(CHECKS))
    for path in catalogue().values():
        validator.validate(read_yaml(path).data)
    assert not validator.is_valid({"model": [{"say": "a"}], "faults": [{"fault": "timeout", "tims": 1}]})
    assert not validator.is_valid({"model": [{"say": "a"}], "expect": ["onse"]})


PIECES = [*"{}[]:,-&*!|>'\"#\n\t ?%", "null", "<<: ", "1e999", "\x00", "-1", "true", "each: ", "extends: ", "tools: "]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(GOOD)), st.integers(0, 12), st.sampled_from(PIECES)), max_size=3))
def test_any_damage_gives_a_scenario_or_a_clear_error(tmp_path_factory, edits):
    text, path = GOOD, tmp_path_factory.getbasetemp() / "fuzz.chaos.yaml"
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    path.write_text(text)
    try:
        assert load_file(path, CHECKS)[0].model
    except UsageError as error:
        assert str(error).startswith(f"{path}:")

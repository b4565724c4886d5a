"""Each file in bad/ is paired with the exact message that it gets. KAFKALAB_REWRITE_GOLDEN=1 rewrites it."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kafkalab import yaml_input
from kafkalab.errors import InputError
from kafkalab.scenario.describing import describe
from kafkalab.scenario.fit import check_fit
from kafkalab.scenario.loading import MAX_STEPS, MAX_VARIANTS, read_scenario
from kafkalab.scenario.mentions import Unread
from kafkalab.spec.options import ClusterOptions

HERE = Path(__file__).parent
BAD = HERE / "bad"


@pytest.mark.parametrize("name", sorted({path.stem for path in BAD.iterdir()}))
def test_exact_message(name, monkeypatch):
    monkeypatch.chdir(BAD)
    with pytest.raises(InputError) as caught:
        read_scenario(Path(f"{name}.yaml"))
    text, golden = f"error: {caught.value}\n", Path(f"{name}.txt")
    if os.environ.get("KAFKALAB_REWRITE_GOLDEN") == "1":
        golden.write_text(text, encoding="utf-8")
    assert text == golden.read_text(encoding="utf-8"), "KAFKALAB_REWRITE_GOLDEN=1 accepts a change"


def test_a_mistake_that_variants_share_is_told_once(read):
    with pytest.raises(InputError) as caught:
        read("steps: [{expect: {leader: old}}]\nvariants: {a: {}, b: {}, c: {}}")
    assert [problem.message for problem in caught.value.problems] == ['unknown target "old"']


def test_a_slip_does_not_spread_to_the_steps_that_use_its_name(one):
    with pytest.raises(InputError) as caught:
        one("{kill: ledaer, as: old}", "expect: {leader: old}", "wipe: old")
    assert [problem.fix for problem in caught.value.problems] == ['did you mean "leader"?']


def test_limit_on_steps(one):
    assert len(one(*["wait: 1s"] * (MAX_STEPS - 1)).steps) == MAX_STEPS
    with pytest.raises(InputError, match=f"more steps than the limit of {MAX_STEPS}"):
        one(*["wait: 1s"] * MAX_STEPS)


def test_limit_on_variants(read):
    def with_variants(count):
        return read(
            "steps: [{expect: {isr: all}}]\nvariants:\n" + "".join(f"  v{n}:\n" for n in range(count))
        )

    assert len(with_variants(MAX_VARIANTS)) == MAX_VARIANTS
    with pytest.raises(InputError, match=f"more variants than the limit of {MAX_VARIANTS}"):
        with_variants(MAX_VARIANTS + 1)


def test_limit_on_a_list(one):
    with pytest.raises(InputError, match="longer than the limit of 100"):
        one(f"kill: [{'leader, ' * 101}]")


def test_a_flood_of_mistakes_is_cut_short_and_says_so(one):
    with pytest.raises(InputError) as caught:
        one(*["kill: nobody"] * 150)
    *shown, last = caught.value.problems
    assert [problem.line for problem in shown] == list(range(3, 103))
    assert last.message == "there are more mistakes than the 100 shown"


def _slots(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from _slots(data[key])


SAMPLE = json.dumps(yaml_input.plain(yaml_input.load(HERE / "good" / "every-step.yaml")))
WORDS = st.sampled_from(
    [
        *(
            "all",
            "none",
            "leader",
            "old",
            "racks",
            "rack-z",
            "broker-0",
            "broker-9",
            "controller",
            "zookeeper",
        ),
        *("not", "with", "as", "only", "steps", "variants", "rack", "set", "kill", "expect", "name", "mode"),
        *("", " ", "0", "-1", "1e999", "9" * 5000, "٣", "²", "2s", "\x1b[31m", "\ud800", "a\nb", "[bold]"),
    ]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 5) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(choice=st.data(), junk=JUNK, key=st.none() | WORDS)
def test_any_damage_is_read_whole_or_refused_in_plain_text(read, choice, junk, key):
    document = json.loads(SAMPLE)
    slots = list(_slots(document))
    parent, slot = slots[choice.draw(st.integers(0, len(slots) - 1))]
    parent[key if key is not None and isinstance(parent, dict) else slot] = junk
    try:
        for scenario in read(json.dumps(document, indent=1)):
            assert not any(isinstance(step, Unread) for step in scenario.all_steps())
            assert all(describe(step).isprintable() for step in scenario.all_steps())
            check_fit(scenario, ClusterOptions(brokers=4, racks=2).spec())
    except InputError as error:
        assert all(line.isprintable() for line in str(error).split("\n"))
        assert all(problem.fix for problem in error.problems)

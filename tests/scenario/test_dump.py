"""A scenario is data: a mapping loads as a file does, and a dump loads to the same scenario."""

from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from kafkalab.errors import InputError, UsageError
from kafkalab.run.plan import Asked, plan
from kafkalab.scenario.catalogue import bundled_scenarios
from kafkalab.scenario.dump import dump, to_data
from kafkalab.scenario.loading import read_scenario
from kafkalab.scenario.schema import json_schema
from kafkalab.scenario.validation import validate

FILES = [*bundled_scenarios().values(), *(Path(__file__).parent / "good").iterdir()]
EXPECT = {"expect": {"isr": "all"}}


def assert_dumps_load_the_same(variants, read):
    for scenario in variants:
        assert read(dump(scenario)) == (replace(scenario, name="mine"),)
        assert read_scenario(to_data(scenario), name=scenario.name) == (scenario,)
    assert read_scenario(variants[0].document, name=variants[0].name) == variants


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_files(path, read):
    variants = read_scenario(path)
    assert_dumps_load_the_same(variants, read)
    Draft202012Validator(json_schema()).validate(YAML(typ="safe").load(dump(variants[-1])))


def test_a_dump_reads_like_a_file_that_was_written_by_hand(one):
    scenario = one(
        "{each: brokers, as: b, steps: [{restart: b, partition: 0}, wait: 0.5s]}",
        blocks="producer: {acks: all}",
    )
    assert dump(scenario) == (
        "producer: {acks: all}\n"
        "steps:\n"
        "- each: brokers\n"
        "  steps:\n"
        "  - {restart: b, partition: 0}\n"
        "  - {wait: 500ms}\n"
        "  as: b\n"
        "- expect: {writes: accepted}\n"
    )


def some(**optional):
    return st.fixed_dictionaries({}, optional=optional)


def step(verb, value, **beside):
    return st.fixed_dictionaries(
        {verb: value, **beside}, optional={"why": PROSE, "partition": st.integers(0, 1)}
    )


def amount(most, *units):
    number = st.decimals("0.000000001", most, places=9) | st.integers(1, most)
    return st.builds(lambda n, unit: f"{n:.9f}{unit}", number, st.sampled_from(units))


ODD = [
    "null",
    "~",
    "no",
    "1e3",
    "3.10",
    "<<",
    "a: b",
    "- a",
    "#",
    "*a",
    "!a",
    "{a}",
    "? a",
    "'",
    '"',
    "\\",
    "주문",
]
BREAKS = ["\n", "\n\n", "\t", " ", "\u2028", "\u2029", "\ufeff", "\u00a0", "\uffff", "\n---\n", "a b " * 40]
PROSE = (
    st.lists(
        st.sampled_from(ODD + BREAKS) | st.characters(exclude_categories=("Cc", "Cs")), min_size=1, max_size=5
    )
    .map("".join)
    .filter(str.strip)
)
VALUE = st.lists(st.sampled_from([*ODD, " "]), max_size=3).map("".join)
ONE = st.sampled_from(["leader", "follower", "broker-1", "no", "größe"])
TARGET = ONE | st.lists(ONE | st.just("followers"), min_size=1, max_size=3)
DURATION = amount(23, "ms", "s", "m", "h")
WHO = ONE | st.just("none") | st.fixed_dictionaries({"not": TARGET})
REPLICAS = (
    st.sampled_from(["all", "none", 0, 2, []])
    | TARGET
    | some(count=st.integers(0, 3), without=TARGET, **{"with": TARGET}).filter(bool)
)
EXPECTATION = some(
    leader=WHO,
    controller=st.just("none"),
    isr=REPLICAS,
    elr=REPLICAS,
    replicas=REPLICAS,
    writes=st.sampled_from(["accepted", "NotEnoughReplicas"]),
    reads=st.just("frozen"),
    commits=st.just("stalled"),
    lagging=TARGET,
).filter(bool)
REQUEST = st.sampled_from(["Produce", "FindCoordinator", "EndTxn"])
ERROR = st.sampled_from(["NOT_COORDINATOR", "UNKNOWN_SERVER_ERROR"])
TIMES = st.integers(1, 10_000)
WAITING = some(within=DURATION, optional=st.booleans())
AT_A_REQUEST = st.one_of(
    step("drop_answer", REQUEST),
    step("drop_answer", REQUEST, times=TIMES),
    step("refuse", REQUEST, **{"with": ERROR}),
    step("refuse", REQUEST, times=TIMES, **{"with": ERROR}),
    step("refuse", REQUEST, **{"with": ERROR, "for": DURATION}),
    step("hold", REQUEST),
    step("await", REQUEST),
    step("pause", TARGET, at=REQUEST),
    step("elect", st.just("preferred"), at=REQUEST),
)
PLAIN_STEP = st.one_of(
    st.builds(dict.__or__, AT_A_REQUEST, WAITING),
    step("expect", EXPECTATION),
    step("expect", EXPECTATION, within=DURATION, seen_by=ONE, **{"for": DURATION}),
    *(step(verb, TARGET) for verb in ("stop", "restart", "pause", "resume", "mute", "heal", "cut")),
    step("cut", TARGET, **{"from": st.sampled_from(["cluster", "clients", ["quorum", "clients"]])}),
    step("cut", TARGET, one_way=st.booleans()),
    step("delay", TARGET, by=st.sampled_from(["1ms", "1.5 s", "1m"])),
    step("start", st.just("all")),
    step("throttle", TARGET, to=st.sampled_from([1, "1.5 kB/s", "2MiB"])),
    step("elect", st.sampled_from(["preferred", "unclean"])),
    step("add_broker", st.sampled_from([1, True, None]), **{"as": st.just("new")}),
    step("configure", st.fixed_dictionaries({"cleanup.policy": VALUE}, optional={"min_isr": st.just(1)})),
    step("write", st.integers(1, 100_000), via=ONE),
    step("wait", DURATION),
)


@st.composite
def documents(draw):
    names = draw(st.lists(st.sampled_from(["a", "3.10", "null", "no"]), unique=True, max_size=3))

    def steps(depth, variants):
        found = []
        for _ in range(draw(st.integers(1, 3))):
            only = draw(st.lists(st.sampled_from(variants), unique=True)) if variants else []
            if depth and draw(st.booleans()):
                made = draw(step("each", TARGET)) | {"steps": steps(depth - 1, only or variants)}
            else:
                made = draw(PLAIN_STEP)
            found.append(made | ({"only": only} if only else {}))
        return found

    blocks = some(
        cluster=some(kafka=st.just("4.3"), racks=st.integers(1, 3), set=some(**{"a.b": VALUE})),
        topic=some(
            min_isr=st.integers(1, 2), replicas=st.just([2, 1, 3]), config=some(**{"segment.ms": VALUE})
        ),
        producer=some(
            acks=st.sampled_from([0, 1, -1]),
            idempotence=st.just(False),
            rate=amount(1000, "", "/s"),
            size=st.integers(0, 9),
        ),
        outcome=some(lost=st.sampled_from(["none", "some"])),
    )
    top = draw(blocks) | draw(some(about=PROSE))
    top["topic"] = top.get("topic", {}) | {"partitions": 2}
    top["steps"] = [
        {"name": {"no": "leader", "größe": "follower"}},
        {"kill": "broker-2"},
        {"lose_tail": "broker-2", "keep": draw(amount(99, "%"))},
        {"hold": draw(REQUEST), "as": "late"} | draw(some(overlap=st.booleans())),
        *steps(2, names),
        {"release": "late"} | draw(WAITING) | draw(some(at=REQUEST)),
        EXPECT,
    ]
    return top | ({"variants": {name: draw(blocks) for name in names}} if names else {})


@settings(
    derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
@given(document=documents())
def test_any_scenario(read, document):
    variants = read_scenario(document)
    assert [scenario.variant for scenario in variants] == list(document.get("variants", [None]))
    assert variants[0].about == document.get("about", "").strip()
    assert_dumps_load_the_same(variants, read)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"write": 0}, "0 is out of range"),
        ({"write": True}, "expected a whole number"),
        ({"wait": "25h"}, "is out of range"),
        ({"kil": "leader"}, 'did you mean "kill"'),
        ({"kill": "nobody"}, 'unknown target "nobody"'),
        ({"kill": "leader", "partition": 1}, "there is no partition 1"),
        ({"kill": "leader", "why": "\x1b[31m"}, "control character"),
        ({"kill": {"leader"}}, "expected a target"),
    ],
)
def test_a_mapping_is_refused_as_a_file_would_be(wrong, message):
    with pytest.raises(InputError, match=message) as caught:
        read_scenario({"steps": [EXPECT, wrong]}, name="made-up")
    assert caught.value.problems[0].file == "made-up"


def test_a_mapping_that_is_not_plain_data_is_refused():
    endless = {"each": "brokers"}
    endless["steps"] = [endless]
    for wrong in ({"kill": object()}, endless):
        with pytest.raises(UsageError):
            read_scenario({"steps": [EXPECT, wrong]})


def test_any_mapping_can_be_planned():
    [planned] = plan([("made-up", MappingProxyType({"steps": (EXPECT, EXPECT)}))], [Asked()])
    assert (planned.scenario.name, len(planned.scenario.steps)) == ("made-up", 2)


def test_a_changed_scenario_can_be_validated_again(one):
    scenario = one("{kill: leader, as: old}", "start: old")
    with pytest.raises(InputError, match='unknown target "old"'):
        validate([replace(scenario, steps=scenario.steps[1:])])

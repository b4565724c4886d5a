"""The schema and the reader agree on what people write, and the manual's examples are valid to both."""

import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from kafkalab import yaml_input
from kafkalab.errors import InputError
from kafkalab.expectations.kinds import KEYS
from kafkalab.scenario import blocks, loading
from kafkalab.scenario.catalogue import bundled_scenarios
from kafkalab.scenario.schema import json_schema
from kafkalab.scenario.steps import KINDS
from kafkalab.spec import targets

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs" / "scenarios.md").read_text(encoding="utf-8")
FILES = [*bundled_scenarios().values(), *(HERE / "good").iterdir()]
VALIDATOR = Draft202012Validator(json_schema())


def complaints(text):
    return [error.message for error in VALIDATOR.iter_errors(YAML(typ="safe", pure=True).load(text))]


def document(line):
    """A whole scenario around one step or one block."""
    steps = "steps:\n- expect: {isr: all}\n"
    return steps + line if line.startswith("-") else f"{line}\n{steps}"


def test_it_is_a_schema():
    assert Draft202012Validator.check_schema(json_schema()) is None


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_files(path):
    assert complaints(path.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "example", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:40]
)
def test_the_manuals_examples(read, example):
    assert read(example)
    assert complaints(example) == []


def test_the_manual_names_every_key_word_and_limit():
    tables = (loading.FILE, blocks.CLUSTER, blocks.TOPIC, blocks.PRODUCER, blocks.OUTCOME, KEYS)
    keys = {key for table in (*tables, *(kind.written_as() for kind in KINDS)) for key in table.keys}
    named = set(re.findall(r"`([\w-]+)[`:]", MANUAL))
    assert (keys | {*targets.WORDS, *targets.LATER_WORDS, *targets.SPECIAL}) - named == set()
    limits = [
        yaml_input.MAX_BYTES // 1024,
        yaml_input.MAX_DEPTH,
        yaml_input.MAX_VALUES,
        yaml_input.MAX_CHARACTERS,
    ]
    for limit in (*limits, loading.MAX_STEPS, loading.MAX_VARIANTS):
        assert f"| {limit:,}" in MANUAL.partition("## Limits")[2]


@pytest.mark.parametrize(
    "line",
    [
        "producer: {acks: -1, enable.idempotence: yes, size: 1kB, rate: 0.5, config: {linger.ms: 5}}",
        "producer: {acks: '1'}",
        "cluster: {kafka: 3.9, zookeepers: 1, min.insync.replicas: 1, replication-factor: '2'}",
        "cluster: {rack: {a: broker-1, b: [broker-2, broker-3]}}",
        "topic: {replicas: [1, broker-2], config: {min.insync.replicas: 1}}",
        "topic:",
        "variants: {plain: , weak: {producer: {acks: 0}}}",
        "- add_broker:",
        "- add-broker: true",
        "- {throttle: follower, to: 50000}",
        "- {throttle: follower, to: 50 kB/s}",
        "- wait: 1.5 s",
        "- expect: {writes: NotEnoughReplicasException}",
        "- expect: {writes: not-enough-replicas}",
        "- expect: {writes: KAFKA_STORAGE_ERROR, elr: [], isr: leader}",
    ],
)
def test_both_accept(read, line):
    assert read(document(line))
    assert complaints(document(line)) == []


@pytest.mark.parametrize(
    "line",
    [
        "cluster: {runtime: docker}",
        "cluster: {brokers: 0}",
        "producer: {acks: 2}",
        "outcome: {lost: few}",
        "- kil: leader",
        "- kill: 2",
        "- {kill: leader, stop: leader}",
        "- {kill: follower, as: leader}",
        "- {why: Nothing.}",
        "- throttle: follower",
        "- wait: 2",
        "- await: produce",
        "- {kill: leader, at: Prodcue}",
        "- refuse: Produce",
        "- {refuse: Vote, with: NOT_CONTROLLER}",
        "- expect: {}",
        "- expect: {isr: {}}",
        "- expect: {writes: refused}",
        "- {each: brokers, steps: [wait: 2]}",
    ],
)
def test_both_refuse(read, line):
    assert complaints(document(line))
    with pytest.raises(InputError):
        read(document(line))

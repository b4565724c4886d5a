import codecs
from pathlib import Path

import pytest

from kafkalab.errors import InputError
from kafkalab.expectations.consuming import Commits, Reads
from kafkalab.expectations.lagging import Lagging
from kafkalab.expectations.members import Elr, Isr, Replicas
from kafkalab.expectations.roles import Controller, Leader
from kafkalab.expectations.writes import Writes
from kafkalab.faults.cut import Cut
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.faults.kill import Kill
from kafkalab.faults.kinds import FAULTS
from kafkalab.faults.requests.kinds import AT_REQUESTS
from kafkalab.faults.restart import Restart
from kafkalab.faults.stop import Stop
from kafkalab.scenario import steps
from kafkalab.scenario.changes import CHANGES
from kafkalab.scenario.loading import read_scenario
from kafkalab.scenario.resolved import ProducerPlan, TopicPlan
from kafkalab.scenario.steps import Expect
from kafkalab.spec.options import ClusterOptions

EVERY_STEP = Path(__file__).parent / "good" / "every-step.yaml"


def test_blocks():
    [scenario] = read_scenario(EVERY_STEP)
    assert (scenario.name, scenario.variant) == ("every-step", None)
    assert scenario.cluster == ClusterOptions(
        brokers=4, racks=2, kafka="4.3", settings={"log.retention.ms": "60000"}
    )
    assert scenario.topic == TopicPlan(
        2, 3, None, ("broker-1", "broker-3", "broker-2"), {"unclean.leader.election.enable": "true"}
    )
    assert scenario.producer == ProducerPlan("all", True, 200, 1000, transactional=True)
    assert scenario.outcome == {"lost": "any"}
    assert scenario.document["cluster"]["kafka"] == "4.3"


def test_every_model_has_a_syntax_and_a_sample():
    models = {kind for kind in vars(steps).values() if isinstance(kind, type) and "verb" in vars(kind)}
    models |= {*FAULTS.values(), *AT_REQUESTS, *CHANGES, *DISTURBANCES.values()}
    assert set(steps.KINDS) == models
    samples = (each for file in EVERY_STEP.parent.iterdir() for each in read_scenario(file))
    assert {type(step) for sample in samples for step in sample.all_steps()} == models


@pytest.mark.parametrize(
    ("written", "step"),
    [
        ("{kill: Leader, as: old, why: Because.}", Kill(target="leader", as_="old", why="Because.")),
        ("stop: [broker-1, quorum]", Stop(target=("broker-1", "quorum"))),
        ("cut: leader", Cut(target="leader", from_="cluster")),
        ("{cut: leader, from: clients}", Cut(target="leader", from_="clients")),
        ("add_broker:", steps.AddBroker()),
        ("add-broker: true", steps.AddBroker()),
        ("{add_broker: 1, as: new}", steps.AddBroker(as_="new")),
        ("reassign: {from: leader, to: broker-4}", steps.Reassign(from_="leader", to="broker-4")),
        ("configure: {min_isr: 1}", steps.Configure(config={"min.insync.replicas": "1"})),
        (
            "configure: {unclean.leader.election.enable: on, segment.ms: 100}",
            steps.Configure(config={"unclean.leader.election.enable": "true", "segment.ms": "100"}),
        ),
        ("elect: unclean", steps.Elect(kind="unclean")),
        ("{write: 50, via: follower}", steps.WriteRecords(count=50, via="follower")),
        ("name: {a: follower, b: follower}", steps.Name(names={"a": "follower", "b": "follower"})),
        (
            "{each: brokers, as: b, steps: [restart: b]}",
            steps.Each(target="brokers", as_="b", steps=(Restart(target="b"),)),
        ),
        (
            "{expect: {lagging: follower}, within: 1m, for: 2s, seen-by: leader}",
            Expect(expect=[Lagging(target="follower")], within=60, for_=2, seen_by="leader"),
        ),
    ],
)
def test_steps(one, written, step):
    assert one(written).steps[0] == step


@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        ("leader: none", Leader(none=True)),
        ("leader: broker-2", Leader(is_="broker-2")),
        ("controller: {not: [broker-1, leader]}", Controller(not_=("broker-1", "leader"))),
        ("isr: all", Isr(all=True)),
        ("isr: 2", Isr(count=2)),
        ("isr: '2'", Isr(count=2)),
        ("isr: leader", Isr(exactly="leader")),
        ("replicas: [broker-1, broker-2]", Replicas(exactly=("broker-1", "broker-2"))),
        ("elr: none", Elr(count=0)),
        ("elr: []", Elr(count=0)),
        ("elr: {count: 0}", Elr(count=0)),
        ("isr: {with: leader, without: broker-3}", Isr(with_="leader", without="broker-3")),
        ("reads: frozen", Reads(state="frozen")),
        ("commits: stalled", Commits(state="stalled")),
        ("writes: Blocked", Writes(state="blocked")),
        ("writes: NotEnoughReplicas", Writes(state="NOT_ENOUGH_REPLICAS")),
        ("writes: NotEnoughReplicasException", Writes(state="NOT_ENOUGH_REPLICAS")),
        ("writes: not-enough-replicas", Writes(state="NOT_ENOUGH_REPLICAS")),
        ("writes: org.apache.kafka.common.errors.KafkaStorageException", Writes(state="KAFKA_STORAGE_ERROR")),
        ("writes: NotEnoughReplicasAfterAppend", Writes(state="NOT_ENOUGH_REPLICAS_AFTER_APPEND")),
        ("writes: NOT_LEADER_FOR_PARTITION", Writes(state="NOT_LEADER_OR_FOLLOWER")),
    ],
)
def test_expectations(one, written, meaning):
    assert one(f"expect: {{{written}}}").steps[0].expect == (meaning,)


@pytest.mark.parametrize(
    ("text", "seconds"), [("2s", 2), ("2000ms", 2), ("1m", 60), ("1.5 s", 1.5), ("2 min", 120)]
)
def test_durations(one, text, seconds):
    assert one(f"wait: {text}").steps[0].seconds == seconds


@pytest.mark.parametrize(
    ("text", "rate"),
    [("50000", 50_000), ("50kB", 50_000), ("50 kB/s", 50_000), ("1.5MB/s", 1_500_000), ("2KiB", 2048)],
)
def test_bandwidth(one, text, rate):
    assert one(f"{{throttle: follower, to: {text}}}").steps[0].to == rate


@pytest.mark.parametrize(("text", "share"), [("20%", 0.2), ("0%", 0), ("12.5 %", 0.125)])
def test_share_of_the_log(one, text, share):
    assert one("kill: broker-1", f"{{lose_tail: broker-1, keep: {text}}}").steps[1].keep == share


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("producer: {acks: all}", "producer: {acks: -1}"),
        ("producer: {acks: all}", 'producer: {acks: "all"}'),
        ("producer: {acks: 1}", "producer: {config: {request.required.acks: 1}}"),
        ("producer: {idempotence: false}", "producer: {config: {enable.idempotence: no}}"),
        ("producer: {idempotence: false}", "producer: {enable.idempotence: False}"),
        ("producer: {size: 1000, rate: 5}", "producer: {size: 1 kB, rate: 5/s}"),
        ("cluster: {kafka: '3.9'}", "cluster: {kafka: 3.9}"),
        ("cluster: {controllers: 5}", "cluster: {zookeepers: 5}"),
        (
            "cluster: {min_isr: 1, replication_factor: 2}",
            "cluster: {min.insync.replicas: 1, replication.factor: 2}",
        ),
        (
            "cluster: {min_isr: 1, replication_factor: 2}",
            "cluster: {min-isr: 1, default.replication.factor: 2}",
        ),
        (
            "topic: {min_isr: 1, replication_factor: 2}",
            "topic: {min.insync.replicas: 1, replication.factor: 2}",
        ),
        ("topic: {min_isr: 1}", "topic: {config: {min.insync.replicas: 1}}"),
        ("topic: {replicas: [broker-2, broker-1], replication_factor: 2}", "topic: {replicas: [2, 1]}"),
        ("", "cluster:\ntopic: {config: }"),
    ],
)
def test_spellings_of_the_same_blocks(one, plain, other):
    def blocks(scenario):
        return scenario.cluster, scenario.topic, scenario.producer

    assert blocks(one(blocks=other)) == blocks(one(blocks=plain))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode("cp1252"),
        lambda text: f"---\n{text}...\n".encode(),
    ],
)
def test_files_as_editors_save_them(read, save):
    text = EVERY_STEP.read_text(encoding="utf-8")
    assert read(save(text)) == read(text)


VARIANTS = """
cluster: {racks: 3, set: {a.b: 1, c.d: 2}}
topic: {partitions: 2, config: {min.insync.replicas: 2, retention.ms: 5}}
producer: {acks: 1, rate: 10}
steps:
  - expect: {isr: all}
  - {wait: 1s, only: z}
  - each: brokers
    steps:
      - {wait: 2s, only: [z, a]}
      - {wait: 3s, only: a}
variants:
  z:
  a:
    cluster: {rack: {x: [broker-1, broker-2, broker-3]}, set: {c.d: 3}}
    topic: {min_isr: 1}
    producer: {acks: all}
  3.10: {outcome: {lost: some}}
"""


def test_variants_keep_their_order_and_their_own_steps(read):
    waits = [
        (scenario.variant, [getattr(step, "seconds", step.verb) for step in scenario.all_steps()])
        for scenario in read(VARIANTS)
    ]
    assert waits == [("z", ["expect", 1, "each", 2]), ("a", ["expect", "each", 2, 3]), ("3.10", ["expect"])]


def test_a_variant_overrides_key_by_key_and_leaves_the_others_alone(read):
    base, changed, last = read(VARIANTS)
    assert changed.producer == ProducerPlan(acks="all", rate=10)
    assert changed.topic == TopicPlan(partitions=2, min_isr=1, config={"retention.ms": "5"})
    assert changed.cluster == ClusterOptions(
        rack={"x": ("broker-1", "broker-2", "broker-3")}, settings={"a.b": "1", "c.d": "3"}
    )
    assert (last.cluster, last.topic.min_isr, last.producer.acks) == (base.cluster, 2, "1")
    assert (base.outcome, last.outcome) == ({}, {"lost": "some"})


@pytest.mark.parametrize(
    "setting",
    ["metadata.broker.list", "transactional.id", "delivery.report.only.error", "plugin.library.paths"],
)
def test_producer_settings_that_would_undo_the_verdict(one, setting):
    with pytest.raises(InputError, match=f'a scenario cannot set "{setting}"'):
        one(blocks=f"producer: {{config: {{{setting}: x}}}}")


def test_partition_0_is_told_from_no_partition(one):
    named, left_out, _ = one("{kill: leader, partition: 0}", "start: all").steps
    assert (named.partition, left_out.partition) == (0, None)


def test_several_expectations_load_in_one_order_however_they_are_written(one):
    expected = one("expect: {commits: stalled, reads: frozen}").steps[0].expect
    assert expected == (Reads(state="frozen"), Commits(state="stalled"))

"""Small histories for tests: two whole runs as lists of events, and ways to change them."""

from dataclasses import replace

from pydantic_core import to_json

from kafkalab.history.events import (
    FORMAT,
    Controller,
    End,
    Fault,
    Focus,
    LabInfo,
    Members,
    Offsets,
    Phase,
    Read,
    Seen,
    Settled,
    Start,
    StepDone,
    Write,
)
from kafkalab.history.loading import FILE_NAME, History
from kafkalab.scenario.resolved import ProducerPlan, Scenario
from kafkalab.spec.options import ClusterOptions

TOPIC = "kafkalab-test"
ALL = (1, 2, 3)


def start(*, mode="kraft", producer=None, outcome=None, **changes):
    producer = producer or ProducerPlan()
    plain = Start(
        t=0.0,
        format=FORMAT,
        started_at="2026-01-02T03:04:05+00:00",
        scenario="leader-kill",
        variant=None,
        about="Another replica leads when the leader dies.",
        document={},
        spec=ClusterOptions(mode=mode).spec(),
        lab=LabInfo("test", "local", "127.0.0.1:9092", temporary=True),
        topic=TOPIC,
        producer=producer,
        outcome=Scenario("", None, "", (), producer=producer, outcome=outcome or {}).expected(),
        changed_timers={"broker.session.timeout.ms": ("9000", "2000")},
        command=("kafkalab", "chaos", "leader-kill"),
    )
    return replace(plain, **changes)


def write(t, id, outcome="acknowledged", **changes):
    """A record of the workload's first producer, sent 10 ms before `t`."""
    return replace(Write(t, id, round(t - 0.01, 4), outcome, partition=0, producer=1), **changes)


def step(t, text, verb="expect", **changes):
    return replace(StepDone(t, round(t - 0.1, 4), verb, text, ok=True, leader=1, isr=ALL), **changes)


def views(t, brokers, leader, epoch, isr, live=None):
    """Each of these brokers sees this state of partition 0, and lists the `live` brokers (the ISR)."""
    return [
        event
        for broker in brokers
        for event in (Members(t, broker, live or isr), Seen(t, broker, TOPIC, 0, leader, epoch, ALL, isr))
    ]


def log_ends(t, brokers, end, leader, high_watermark=None):
    mark = end if high_watermark is None else high_watermark
    return [Offsets(t, broker, TOPIC, 0, end, mark if broker == leader else None) for broker in brokers]


def read(t, source, ids, first_offset=0, partition=0):
    ids = list(ids)
    return Read(t, source, partition, list(range(first_offset, first_offset + len(ids))), ids)


def opening(first):
    """The first 2 s of a run: broker-1 leads, and records 1 to 20 are written and consumed."""
    controller = "broker-3" if first.spec.mode != "kraft" else "controller-1"
    events = [first, Focus(0.0, TOPIC, 0, ALL, 2), Controller(0.0, controller), *views(0.0, ALL, 1, 0, ALL)]
    for id in range(1, 21):
        events += [write(id / 10, id, offset=id - 1), *log_ends(id / 10 + 0.02, ALL, id, leader=1)]
    return [*events, step(0.5, "healthy", writes="accepted"), read(2.03, "group", range(1, 21))]


def ending(ids):
    """From 8.05 s: healing, recovery at 9.05 s, and a final read that finds these ids."""
    return [
        Phase(8.05, "healing"),
        Phase(9.05, "recovered"),
        Settled(10.5, 0, len(ids), dict.fromkeys(ALL, len(ids))),
        read(10.6, "final", ids),
        Phase(10.7, "read"),
        End(11.0),
    ]


def leader_kill(**start_changes):
    """A run that passes. Record n is sent just before n/10 s and stored at offset n-1, for n from 1 to 100.

    broker-1 is killed at 2.05 s, broker-2 leads from 4.05 s, and broker-1 is back in sync at 7 s.
    """
    events = [
        *opening(start(**start_changes)),
        Fault(2.05, "kill", ("broker-1",)),
        step(2.1, "kill leader (broker-1)", "kill"),
        Members(2.15, 1, None),
        *views(4.05, (2, 3), 2, 1, (2, 3)),
        step(4.3, "another broker leads", began=2.1, leader=2, isr=(2, 3), writes="accepted"),
        Fault(5.05, "start", ("broker-1",)),
        step(5.1, "start broker-1", "start", leader=2, isr=(2, 3)),
        *views(7.0, ALL, 2, 1, ALL),
        step(7.1, "all are in sync", began=5.1, leader=2, writes="accepted"),
    ]
    for id in range(21, 101):
        t = max(id / 10, 4.1)
        events.append(write(t, id, offset=id - 1, sent=round(id / 10 - 0.01, 4)))
        if id > 40:
            events += log_ends(t + 0.02, ALL if t >= 7 else (2, 3), id, leader=2)
    return in_order([*events, read(10.1, "group", range(21, 101), 20), *ending(range(1, 101))])


def isolated_leader(**start_changes):
    """A run with acks=1 that expects loss, and passes.

    broker-1 is cut off at 2.05 s and acknowledges records 21 to 60 at offsets 20 to 59. broker-2 leads from
    4.05 s. After the heal at 6.05 s it stores records 61 to 100 at those same offsets.
    """
    first = start(
        **{
            "scenario": "isolated-leader",
            "variant": "acks-1",
            "about": "A leader that is cut off keeps acknowledging acks=1 writes, and loses them.",
            "producer": ProducerPlan(acks="1"),
            "outcome": {"lost": "some"},
            "command": ("kafkalab", "chaos", "isolated-leader", "--variant", "acks-1"),
            **start_changes,
        }
    )
    others = tuple(node.name for node in first.spec.nodes if node.name != "broker-1")
    events = [
        *opening(first),
        Fault(2.05, "cut", ("broker-1",), others),
        step(2.1, "cut leader (broker-1) from cluster", "cut"),
        *views(4.05, (2, 3), 2, 1, (2, 3)),
        step(4.3, "another broker leads", began=2.1, leader=2, isr=(2, 3)),
        Fault(6.05, "heal", ("broker-1",)),
        step(6.06, "heal all", "heal", began=6.05, leader=2, isr=(2, 3)),
        *views(6.08, (1,), 2, 1, (2, 3), live=ALL),
        *log_ends(6.09, (1,), 20, leader=2),
        *views(7.0, ALL, 2, 1, ALL),
        step(7.1, "all are in sync", began=6.06, leader=2, writes="accepted"),
    ]
    for id in range(21, 61):
        events += [write(id / 10, id, offset=id - 1), *log_ends(id / 10 + 0.02, (1,), id, 1, 20)]
    for id in range(61, 101):
        events += [write(id / 10, id, offset=id - 41), *log_ends(id / 10 + 0.02, ALL, id - 40, leader=2)]
    kept = [*range(1, 21), *range(61, 101)]
    return in_order([*events, read(10.1, "group", range(61, 101), 20), *ending(kept)])


def in_order(events):
    return sorted(events, key=lambda event: event.t)


def matches(event, kind, fields):
    """Each field is a value to equal, or a test of the value."""
    return isinstance(event, kind) and all(
        wanted(getattr(event, name)) if callable(wanted) else getattr(event, name) == wanted
        for name, wanted in fields.items()
    )


def without(events, kind, **fields):
    kept = [event for event in events if not matches(event, kind, fields)]
    assert len(kept) < len(events), f"no {kind.__name__} has {fields}"
    return kept


def changed(events, kind, where, **changes):
    assert any(matches(event, kind, where) for event in events), f"no {kind.__name__} has {where}"
    return [replace(event, **changes) if matches(event, kind, where) else event for event in events]


def with_final(events, ids):
    """The same run, with these ids in partition 0 from offset 0 at the final read."""
    return [*without(events, Read, source="final", partition=0), read(10.6, "final", ids)]


def history(events):
    return History.from_events(events)


def save(events, folder):
    """Write a run's folder as the recorder does, and return the history file."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / FILE_NAME
    file.write_bytes(b"".join(to_json(event) + b"\n" for event in events))
    return file

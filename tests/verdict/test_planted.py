"""Plant one anomaly in a sound run of any shape, and exactly that one is found."""

from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.history.events import FOREIGN, End, Fault, Phase, Settled
from kafkalab.verdict.judge import judge
from tests.history.building import ALL, history, read, start, step, write

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
FATES = ("acknowledged", "acknowledged", "refused", "unknown, stored", "unknown, absent", "foreign")


@dataclass
class Run:
    """A stored record is `(write, early)`, and its offset is its place in its partition's list.

    The group reads the early ones before the healing, and the others after it, unless they are `skipped`.
    """

    logs: dict
    unstored: list = field(default_factory=list)
    extra: list = field(default_factory=list)
    behind: int | None = None
    differs: int | None = None
    skipped: int | None = None

    def events(self):
        events = [
            start(),
            Fault(2.0, "kill", ("broker-1",)),
            step(3.0, "failover"),
            *self.unstored,
            *self.extra,
        ]
        written = set()
        for partition, log in self.logs.items():
            for offset, (record, early) in enumerate(log):
                if record.id not in written | {FOREIGN}:
                    written.add(record.id)
                    known = record.outcome == "acknowledged"
                    events.append(replace(record, offset=offset if known else None))
                if record.id != self.skipped:
                    events.append(read(7.0 if early else 9.4, "group", [record.id], offset, partition))
            ids = [record.id for record, _ in log]
            events += [read(10.0, "final", ids[at : at + 4], at, partition) for at in range(0, len(ids), 4)]
            ends = {broker: len(log) + (broker == 2 and partition == self.behind) for broker in ALL}
            digests = {broker: "b" if broker == 2 and partition == self.differs else "a" for broker in ALL}
            events.append(Settled(9.5, partition, len(log), ends, digests=digests))
        return [*events, Phase(8.0, "healing"), Phase(9.0, "recovered"), Phase(10.5, "read"), End(11.0)]


@st.composite
def runs(draw):
    """Records 0 and 1 come before and during the fault, and record 99 after recovery."""
    count = draw(st.integers(1, 3))
    run = Run({partition: [] for partition in range(count)})
    run.logs[0] += [(write(1.0, 0), False), (write(3.0, 1), False)]
    shape = st.tuples(st.sampled_from(FATES), st.integers(0, count - 1), st.integers(0, 2), st.booleans())
    for id, (fate, partition, producer, consumed) in enumerate(draw(st.lists(shape, max_size=25)), start=2):
        outcome = fate.split(",")[0]
        record = write(3 + id / 10, FOREIGN if fate == "foreign" else id, outcome)
        record = replace(record, partition=partition, producer=producer)
        if fate in ("refused", "unknown, absent"):
            run.unstored.append(record)
        else:
            run.logs[partition].append((record, consumed))
    run.logs[0].append((write(9.2, 99), False))
    return run


def lose(run, partition, place):
    """Whatever is at that place in the log has taken the lost record's offset."""
    run.extra.append(write(5.0, 100, partition=partition, offset=place))


def lose_consumed(run, partition, place):
    run.extra += [write(5.0, 100, "unknown"), read(5.0, "group", [100], place, partition)]


def duplicate(run, partition, place):
    record = write(5.0, 100, partition=partition, producer=3)
    run.logs[partition].insert(place, (record, True))
    run.logs[partition].append((record, True))


def store_refused(run, partition, place):
    run.logs[partition].insert(place, (write(5.0, 100, "refused", partition=partition, producer=3), False))


def reorder(run, partition, place):
    run.logs[partition].insert(place, (write(5.0, 101, partition=partition, producer=3), True))
    run.logs[partition].append((write(5.0, 100, partition=partition, producer=3), True))


def show_elsewhere(run, partition, place):
    run.logs[partition].insert(place, (write(5.0, 100, partition=partition, producer=3), False))
    run.extra.append(read(5.0, "group", [99], place, partition))


def diverge(run, partition, place):
    run.behind = partition


def hold_other_records(run, partition, place):
    run.differs = partition


def skip(run, partition, place):
    run.logs[partition].insert(place, (write(5.0, 100, partition=partition, producer=3), False))
    run.skipped = 100


@seeded
@given(runs(), st.randoms(use_true_random=False))
def test_a_sound_run_passes_in_whatever_order_it_was_recorded(run, random):
    events = run.events()
    random.shuffle(events)
    result = judge(history(events))
    assert result.verdict == "pass"
    assert all(check.ok for check in result.checks)


@pytest.mark.parametrize(
    ("plant", "anomaly"),
    [
        (lose, "lost"),
        (lose_consumed, "lost"),
        (duplicate, "duplicated"),
        (store_refused, "refused_present"),
        (reorder, "reordered"),
        (show_elsewhere, "conflicting"),
        (diverge, "diverged"),
        (hold_other_records, "diverged"),
        (skip, "skipped"),
    ],
)
@seeded
@given(run=runs(), data=st.data())
def test_exactly_the_planted_anomaly_is_found(plant, anomaly, run, data):
    partition = data.draw(st.sampled_from(list(run.logs)))
    plant(run, partition, data.draw(st.integers(0, len(run.logs[partition]))))
    first, *events = run.events()
    result = judge(history([first, *events]))
    (found,) = (check for check in result.checks if not check.ok)
    assert (result.verdict, found.name, found.ok, len(found.evidence)) == ("fail", anomaly, False, 1)
    assert found.text.startswith("1 ")
    assert [loss.id for loss in result.losses] == ([100] if anomaly == "lost" else [])
    assert judge(history([start(outcome={anomaly: "some"}), *events])).verdict == "pass"

"""Predict, then observe: the one function behind `matrix`, `audit --prove` and the model's benchmark."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from kafkalab.cluster import groups, probe
from kafkalab.cluster.admin import Admin
from kafkalab.cluster.wire import attempt
from kafkalab.errors import WaitTimeout
from kafkalab.faults.kinds import FAULTS
from kafkalab.lab import health, topics
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.model.partition import Failure, Partition, Prediction
from kafkalab.model.uses import Question, Use, predict
from kafkalab.spec.cluster import OFFSETS_RF, TXN_RF
from kafkalab.spec.views import newest
from kafkalab.waiting import wait_until

WORKS, STALLED = "works", "stalled"
_PATIENCE = 1.5
_INTERNAL = {
    Use.GROUPS: (groups.OFFSETS_TOPIC, OFFSETS_RF),
    Use.TRANSACTIONS: (groups.TRANSACTIONS_TOPIC, TXN_RF),
}


@dataclass(frozen=True)
class Subject:
    """A use, and what it is tried on: partition 0 of `topic`, or the group or transactional id `name`."""

    use: Use
    topic: str
    name: str = ""


@dataclass(frozen=True)
class Trial:
    """`observed` is `works`, `stalled` or a Kafka error's name. `partition` is as it was before any failure."""

    subject: Subject
    partition: Partition | None
    failures: tuple[Failure, ...]
    predicted: Prediction
    observed: str

    @property
    def agrees(self) -> bool:
        return self.observed == self.predicted.outcome


def predict_and_observe(
    lab: LiveLab, subjects: Sequence[Subject], failures: Sequence[Failure]
) -> Iterator[list[Trial]]:
    """The trials of a healthy lab, then those after each failure. The observing never looks at a prediction.

    The caller holds the lab's lock, and restores the lab afterwards.
    """
    partitions = locate(lab, subjects)
    for count in range(len(failures) + 1):
        if count:
            failure = failures[count - 1]
            lab.progress(f"{failure.how} {failure.node}")
            Injector(lab).apply(FAULTS[failure.how](), [lab.spec.node(failure.node)])
            _settle(lab)
        with ThreadPoolExecutor(len(subjects)) as pool:
            observed = list(pool.map(lambda subject: _observe(lab, subject), subjects))
        so_far = tuple(failures[:count])
        yield [
            Trial(
                subject,
                partition,
                so_far,
                _coarse(subject, predict(lab.spec, Question(subject.use, partition), so_far)),
                seen,
            )
            for subject, partition, seen in zip(subjects, partitions, observed, strict=True)
        ]


def locate(lab: LiveLab, subjects: Sequence[Subject]) -> list[Partition | None]:
    """Where each subject lives, once it has been used. None for a topic that Kafka cannot create."""
    for subject in subjects:
        if subject.use in _INTERNAL and lab.spec.number(_INTERNAL[subject.use][1]) <= len(lab.spec.brokers):
            _await_use(lab, subject)
    health.wait_healthy(lab)
    return [_partition(lab, subject) for subject in subjects]


def _await_use(lab: LiveLab, subject: Subject) -> None:
    wait_until(
        f"{subject.use} to start",
        lambda: None if _attempt(lab, subject) == WORKS else STALLED,
        lab.deadlines.start,
        0.2,
    )


def _partition(lab: LiveLab, subject: Subject) -> Partition | None:
    topic = _INTERNAL[subject.use][0] if subject.use in _INTERNAL else subject.topic
    if subject.use in _INTERNAL and lab.spec.number(_INTERNAL[subject.use][1]) > len(lab.spec.brokers):
        return None
    found = topics.partitions(lab, topic)
    seen = found[groups.partition_of(subject.name, len(found)) if subject.use in _INTERNAL else 0]
    leader = None if seen.leader is None else lab.spec.name_of(seen.leader)
    return Partition(tuple(map(lab.spec.name_of, seen.replicas)), lab.admin.min_isr(topic), leader)


def _settle(lab: LiveLab) -> None:
    """Until the cluster has taken note of the failure, or has had the time to and shows no controller."""
    began, headless = time.monotonic(), None

    def unsettled() -> str | None:
        nonlocal headless
        now = lab.situation(None)
        headless = None if now.controller else headless or time.monotonic()
        if headless and time.monotonic() - headless > lab.deadlines.failover:
            return None
        dead = {node.id for node in lab.spec.brokers if node.name in now.down}
        for view in now.views.values():
            led = (seen for seen in view.partitions.values() if seen.leader is not None)
            if dead & {*view.brokers, *(broker for seen in led for broker in seen.isr)}:
                return "a broker that is down is still listed"
        if headless:
            return "there is no controller"
        # A controller that has lost its majority goes on answering for a moment.
        voter_went = lab.spec.node(list(now.down)[-1]).votes
        return "it is too soon to tell" if voter_went and time.monotonic() - began < 3 else None

    # Not settling is itself something to observe.
    with suppress(WaitTimeout):
        wait_until("the cluster to settle", unsettled, lab.within, 0.1)


def _observe(lab: LiveLab, subject: Subject) -> str:
    """One success shows that it works. Anything else must last, so that one slow answer is not the result."""
    began = since = time.monotonic()
    last = None
    while (word := _attempt(lab, subject)) != WORKS:
        now = time.monotonic()
        if last not in (None, word):
            since = now
        last = word
        if now - since >= lab.deadlines.session + 1 or now - began >= lab.within:
            break
        time.sleep(0.2)
    return word


def _attempt(lab: LiveLab, subject: Subject) -> str:
    key = (subject.topic, 0)
    coordinators = groups.Coordinators(lab.admin, _PATIENCE)
    if subject.use is Use.GROUPS:
        return STALLED if attempt(lambda: coordinators.commit(subject.name, key)) else WORKS
    if subject.use is Use.TRANSACTIONS:
        return STALLED if attempt(lambda: coordinators.begin_producer(subject.name)) else WORKS
    if subject.use is Use.FAILOVER:
        # A failover is a change of metadata, so any such change shows that one could happen.
        admin = Admin(lab.askable, zookeeper=lab.spec.uses_zookeeper, timeout=lab.deadlines.failover)
        change = {"retention.ms": str(int(time.time() * 1000))}
        able = lab.quorum().controller and not attempt(lambda: admin.configure(subject.topic, change))
        return WORKS if able else STALLED
    seen = newest(lab.views([subject.topic]).values(), key)
    if seen is None or seen.leader is None:
        return STALLED
    address = lab.addresses("client")[seen.leader]
    write = probe.produce(address, key, b"trial", "all" if subject.use is Use.SAFE_WRITES else "1", _PATIENCE)
    if subject.use is Use.READS:
        return (
            WORKS
            if write.offset is not None and probe.readable(address, key, write.offset, _PATIENCE)
            else STALLED
        )
    return WORKS if write.error is None else write.word


def _coarse(subject: Subject, prediction: Prediction) -> Prediction:
    """A coordinator hides why it cannot write its log, so for its clients any failure is a stall."""
    if subject.use in _INTERNAL and not prediction.works:
        return Prediction(STALLED, prediction.reason, prediction.setting)
    return prediction

"""The experiments behind `matrix` and `audit --prove`, each on a temporary lab of its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from kafkalab.lab import lifecycle, topics
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.model.partition import Failure
from kafkalab.model.uses import Use
from kafkalab.predict.experiment import Subject, Trial, locate, predict_and_observe
from kafkalab.runtimes.protocol import Progress
from kafkalab.spec.cluster import MIN_ISR, ClusterSpec
from kafkalab.spec.options import ClusterOptions

DATA_USES = (Use.SAFE_WRITES, Use.FAST_WRITES, Use.READS)
_MOST_REPLICAS = 5


@dataclass(frozen=True)
class Study:
    """`parts` says what each failed node was, such as "the leader"."""

    spec: ClusterSpec
    runtime: str
    trials: tuple[Trial, ...]
    parts: Mapping[str, tuple[str, ...]]

    @property
    def disagreements(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.agrees]


@contextmanager
def temporary_lab(options: ClusterOptions, hosting: Hosting, progress: Progress) -> Iterator[LiveLab]:
    lab, reaper = lifecycle.start_temporary(options, hosting, progress)
    try:
        with lab.locked():
            yield lab
    finally:
        lifecycle.down(lab.store, progress)
        reaper.disarm()


def make_topic(lab: LiveLab, name: str, replicas: Sequence[int], min_isr: int) -> list[Subject]:
    topics.create(lab, name, config={MIN_ISR: str(min_isr)}, assignment=[replicas])
    return [Subject(use, name) for use in DATA_USES]


def matrix(
    options: ClusterOptions, hosting: Hosting, how: Literal["stop", "kill"], progress: Progress
) -> Study:
    """Every topic lives on the brokers that go down first, which is the worst case."""
    with temporary_lab(options, hosting, progress) as lab:
        brokers = lab.spec.brokers[: max(_MOST_REPLICAS, options.replication_factor or 0)]
        factors = [options.replication_factor] if options.replication_factor else range(1, len(brokers) + 1)
        subjects = [
            subject
            for factor in factors
            for min_isr in range(1, factor + 1)
            if options.min_isr in (None, min_isr)
            for subject in make_topic(
                lab, f"rf-{factor}-min-isr-{min_isr}", [n.id for n in brokers[:factor]], min_isr
            )
        ]
        failures = [Failure(node.name, how) for node in brokers[: max(1, len(brokers) - 1)]]
        trials = tuple(trial for state in predict_and_observe(lab, subjects, failures) for trial in state)
        return Study(lab.spec, lab.blueprint.runtime, trials, {})


def prove(
    options: ClusterOptions, hosting: Hosting, depth: int, progress: Progress, *, racks: bool = False
) -> Study:
    """Kill, in turn, the node that each use depends on, and up to `depth` of those that would take over.

    With `racks`, the nodes of each rack are then killed too.
    """
    with temporary_lab(options, hosting, progress) as lab:
        topics.create(lab, "proof", 1)
        subjects = [Subject(use, "proof", "proof") for use in Use]
        trials: list[Trial] = []
        parts: dict[str, tuple[str, ...]] = {}
        pending = list(_PARTS)
        while pending:
            # Leadership has moved by now, so each round looks again.
            lines = _successions(lab, subjects, depth)
            pending = [part for part in pending if part in lines]
            if not pending:
                break
            line = lines[pending[0]]
            covered = [part for part in pending if lines[part] == line]
            pending = [part for part in pending if part not in covered]
            parts[line[0]] = (*parts.get(line[0], ()), *covered)
            known = {trial.failures for trial in trials}
            for state in predict_and_observe(lab, subjects, [Failure(node) for node in line]):
                trials += state if state[0].failures or () not in known else []
            if pending:
                progress("starting them again")
                Injector(lab).restore()
        for nodes in lab.spec.racks.values() if racks else ():
            progress("starting them again")
            Injector(lab).restore()
            # Voters first, since in a rack's loss no broker is replaced before they are gone.
            failures = [
                Failure(node.name)
                for node in sorted(nodes, key=lambda node: (node.is_broker, not node.votes))
            ]
            trials += list(predict_and_observe(lab, subjects, failures))[-1]
        return Study(lab.spec, lab.blueprint.runtime, tuple(trials), parts)


_PARTS = {
    "leader": Use.SAFE_WRITES,
    "group coordinator": Use.GROUPS,
    "transaction coordinator": Use.TRANSACTIONS,
    "quorum leader": Use.FAILOVER,
}


def _successions(lab: LiveLab, subjects: Sequence[Subject], depth: int) -> dict[str, list[str]]:
    located = {
        subject.use: partition for subject, partition in zip(subjects, locate(lab, subjects), strict=True)
    }
    lines = {}
    for part, use in _PARTS.items():
        if use is Use.FAILOVER:
            head, members = lab.quorum().leader, [node.name for node in lab.spec.quorum]
        elif partition := located[use]:
            head, members = partition.leader, list(partition.replicas)
        else:
            continue
        lines[part] = sorted(members, key=lambda name: name != head)[: max(1, depth)]
    return lines

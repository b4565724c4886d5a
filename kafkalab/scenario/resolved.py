"""A scenario with one variant applied: all that a run needs to know of the file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kafkalab.scenario.places import Places
from kafkalab.scenario.steps import Each, Step
from kafkalab.spec.options import ClusterOptions

Amount = Literal["none", "some", "all", "any"]
Acks = Literal["0", "1", "all"]

# These are checked only where the producer is transactional.
TRANSACTION_OUTCOMES = ("aborted_read", "lost_commit", "torn")
OUTCOMES = (
    "lost",
    "duplicated",
    "refused_present",
    "reordered",
    "conflicting",
    "diverged",
    "refused",
    "unknown",
    "skipped",
    *TRANSACTION_OUTCOMES,
)


@dataclass(frozen=True)
class TopicPlan:
    """None follows the cluster. `replicas` names partition 0's brokers in assignment order."""

    partitions: int = 1
    replication_factor: int | None = None
    min_isr: int | None = None
    replicas: tuple[str, ...] = ()
    config: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ProducerPlan:
    """`acks` None is left open and means all. `rate` is records a second; `size` pads each, in bytes."""

    acks: Acks | None = None
    idempotence: bool | None = None
    rate: float = 100
    size: int = 0
    config: Mapping[str, str] = field(default_factory=dict)
    transactional: bool = False

    @property
    def acks_in_force(self) -> Acks:
        return self.acks or "all"

    @property
    def idempotent(self) -> bool:
        return self.acks_in_force == "all" if self.idempotence is None else self.idempotence


@dataclass(frozen=True)
class Scenario:
    """`steps` holds only this variant's, `outcome` only what the file says, `document` the file as data."""

    name: str
    variant: str | None
    about: str
    steps: tuple[Step, ...]
    cluster: ClusterOptions = field(default_factory=ClusterOptions)
    topic: TopicPlan = field(default_factory=TopicPlan)
    producer: ProducerPlan = field(default_factory=ProducerPlan)
    outcome: Mapping[str, Amount] = field(default_factory=dict)
    document: Mapping[str, Any] = field(default_factory=dict, compare=False)
    services: tuple[str, ...] = ()  # an attached project's nodes, which are targets too
    needs: Literal["service", "pipeline", "system"] | None = None
    places: Places = field(default_factory=Places, compare=False, repr=False)
    with_service: bool | None = None  # it is played only with a user's service, or only without one
    wait_for_service: bool = True  # under each fault; after the last it is always waited for
    processes: tuple[str, ...] = ()  # a system file's processes and their instances, which are targets too

    def expected(self) -> dict[str, Amount]:
        """Every outcome, with the defaults filled in."""
        lenient = {"refused", "unknown"} | (set() if self.producer.idempotent else {"duplicated"})
        if self.outcome.get("lost", "none") != "none":  # a truncation makes a consumer skip
            lenient |= {"skipped", "lost_commit", "torn"}
        if self.outcome.get("lost_commit", "none") != "none":
            lenient |= {"lost", "torn"}
        names = (name for name in OUTCOMES if self.producer.transactional or name not in TRANSACTION_OUTCOMES)
        return {name: self.outcome.get(name, "any" if name in lenient else "none") for name in names}

    def all_steps(self) -> Iterator[Step]:
        """The steps, and those inside `each`."""
        pending = list(reversed(self.steps))
        while pending:
            step = pending.pop()
            yield step
            if isinstance(step, Each):
                pending += reversed(step.steps)

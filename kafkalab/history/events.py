"""The events of a run. One line of `history.jsonl` each, tagged by `kind`.

`t` is seconds since the run began. Brokers go by Kafka's ids where Kafka spoke, and nodes by name where
the lab acted. This is a stored format: add fields with defaults, and never rename or remove one.
A reader ignores a field that it does not know, so raise `FORMAT` when a verdict comes to rest on a new one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from kafkalab.history.format2_events import ClientCheck, ClientIds
from kafkalab.history.service_events import ServiceEvent
from kafkalab.history.verbs import UNKNOWN, VERBS, Verb
from kafkalab.history.wire_events import WireEvent
from kafkalab.phrases import listed
from kafkalab.scenario.resolved import Amount, ProducerPlan
from kafkalab.spec.cluster import ClusterSpec

FORMAT = 3
# The id, in a `Read`, of a record that the lab did not write.
FOREIGN = -1


@dataclass(frozen=True, slots=True)
class LabInfo:
    name: str
    runtime: str
    bootstrap: str
    temporary: bool


class ProcessInfo(NamedTuple):
    name: str
    instances: int


@dataclass(frozen=True, slots=True)
class ClientInfo:
    """The user's own program and traffic. `allowed` names the checks that may go without evidence.

    A system file gives `processes` in place of a `command`. All their `instances` are counted in one row, from 1.
    With `ends`, the lab sent the inputs and read the sinks.
    """

    command: tuple[str, ...]
    topics: tuple[str, ...]
    groups: tuple[str, ...]
    id_from: str
    guarantee: str = "at-least-once"
    input: str | None = None
    outputs: tuple[str, ...] = ()
    instances: int = 1
    ordered: bool = False
    allowed: tuple[str, ...] = ()
    processes: tuple[ProcessInfo, ...] = ()
    ends: bool = False

    @property
    def started(self) -> bool:
        return bool(self.command or self.processes)

    @property
    def replicated(self) -> list[int]:
        """The instances of those processes that have several."""
        counts = [count for _, count in self.processes or [("", self.instances)] for _ in range(count)]
        return [number for number, count in enumerate(counts, 1) if count > 1]

    def names(self, instances: Sequence[int]) -> list[str]:
        """Such as "db" and "worker-2". A process goes by its own name where all of its instances are meant."""
        found, first = list[str](), 1
        for name, count in self.processes or [ProcessInfo("service", self.instances)]:
            own = [number - first + 1 for number in instances if first <= number < first + count]
            found += [name] if len(own) == count else [f"{name}-{number}" for number in own]
            first += count
        return found

    def called(self, instances: Sequence[int]) -> str:
        """Such as "the service", "service-2" or "api and worker"."""
        whole = len(instances) == self.instances and not self.processes
        return "the service" if whole else listed(self.names(instances))

    def one(self, instance: int) -> str:
        """Such as "your program", or "worker-2" where there are several."""
        return self.called([instance]) if self.processes or self.instances > 1 else "your program"


@dataclass(frozen=True, slots=True)
class Start:
    """Always first. `topic` is the lab's own; `command` plays the run again; `version` is kafkalab's."""

    t: float
    format: int
    started_at: str
    scenario: str
    variant: str | None
    about: str
    document: Mapping[str, Any]
    spec: ClusterSpec
    lab: LabInfo
    topic: str
    producer: ProducerPlan
    outcome: Mapping[str, Amount]
    changed_timers: Mapping[str, tuple[str, str]]
    command: tuple[str, ...]
    client: ClientInfo | None = None
    kind: Literal["start"] = "start"
    version: str = "0.1.0"


@dataclass(frozen=True, slots=True)
class Focus:
    """The partition that `leader` and `isr` speak of: the user's if they named a topic, else the lab's."""

    t: float
    topic: str
    partition: int
    replicas: tuple[int, ...]
    min_isr: int
    kind: Literal["focus"] = "focus"


@dataclass(frozen=True, slots=True)
class StepDone:
    """A step ended at `t`. `problem` is what a failed one saw; `cause` is the model's reason, if it has one.

    A `blind` step failed only for lack of answers, and so shows nothing about the cluster. `ok` is None for a
    step that was not played, and `skipped` says why.
    """

    t: float
    began: float
    verb: str
    text: str
    ok: bool | None
    leader: int | None
    isr: tuple[int, ...]
    writes: str | None = None
    why: str | None = None
    problem: str | None = None
    cause: str | None = None
    kind: Literal["step"] = "step"
    blind: bool = False
    skipped: str | None = None


@dataclass(frozen=True, slots=True)
class Fault:
    """The lab began to break or mend something at `t`.

    `action` is one of `VERBS`. A restart is a stop and a start.
    The `peers` of a cut or a delay are node names, or `clients`, and its `manner` is like "one way" or "by 2 s".
    A heal ends every network fault that involves its nodes.
    A fault at a `request` has no nodes. It is recorded at its first hit, and its hits name the same `rule`.
    Nor has a fault of the user's program, whose `instances` count from 1.
    """

    t: float
    action: str
    nodes: tuple[str, ...]
    peers: tuple[str, ...] = ()
    manner: str = ""
    kind: Literal["fault"] = "fault"
    request: str | None = None
    rule: str | None = None
    instances: tuple[int, ...] = ()

    @property
    def verb(self) -> Verb:
        return VERBS.get(self.action, UNKNOWN)


@dataclass(frozen=True, slots=True)
class Reshaped:
    """The cluster's spec from now on. A node's version and settings change only while it is down."""

    t: float
    spec: ClusterSpec
    kind: Literal["reshaped"] = "reshaped"


@dataclass(frozen=True, slots=True)
class RequestHit:
    """A step's rule met a request: of the user's clients if the run has any, and else of the lab's workload.

    `action` is the step's verb, or `at`. `error` is the first in the answer. A held request has a second event
    after its release, whose `stage` is `answered` or `unanswered`.
    """

    t: float
    rule: str
    action: str
    request: str
    client_id: str
    broker: int
    stage: Literal["hit", "answered", "unanswered"] = "hit"
    error: str | None = None
    kind: Literal["request_hit"] = "request_hit"


@dataclass(frozen=True, slots=True)
class Members:
    """The live brokers, as one broker lists them, changed. None: it does not answer."""

    t: float
    broker: int
    brokers: tuple[int, ...] | None
    kind: Literal["members"] = "members"


@dataclass(frozen=True, slots=True)
class Seen:
    """One broker's own view of a partition changed."""

    t: float
    broker: int
    topic: str
    partition: int
    leader: int | None
    epoch: int
    replicas: tuple[int, ...]
    isr: tuple[int, ...]
    elr: tuple[int, ...] | None = None
    kind: Literal["seen"] = "seen"


@dataclass(frozen=True, slots=True)
class Offsets:
    """One replica's log end changed. Only a broker that believes it leads gives a high watermark."""

    t: float
    broker: int
    topic: str
    partition: int
    log_end: int | None
    high_watermark: int | None
    kind: Literal["offsets"] = "offsets"


@dataclass(frozen=True, slots=True)
class Controller:
    """The active controller changed. None: no broker can reach one."""

    t: float
    node: str | None
    kind: Literal["controller"] = "controller"


@dataclass(frozen=True, slots=True)
class Write:
    """One record's fate, known at `t`. Refused means certainly not written.

    `producer` numbers the workload's producers from 1, and each sends rising ids; 0 is a single Produce
    request. `broker` is known only for those. With acks=0 an acknowledged record has no offset.
    """

    t: float
    id: int
    sent: float
    outcome: Literal["acknowledged", "refused", "unknown"]
    partition: int
    producer: int
    offset: int | None = None
    broker: int | None = None
    error: str | None = None
    kind: Literal["write"] = "write"


@dataclass(frozen=True, slots=True)
class Transaction:
    """One of the workload's transactions, as its client was told of it by `t`. `ids` are its records.

    It is `aborted` if the client was told so, or never asked to commit it. `error` is what the client met.
    The log's markers would not do in its place, since they show a torn transaction as two sound ones.
    """

    t: float
    number: int
    began: float
    outcome: Literal["committed", "aborted", "unknown"]
    producer: int
    ids: Sequence[int]
    error: str | None = None
    kind: Literal["transaction"] = "transaction"


@dataclass(frozen=True, slots=True)
class Stable:
    """The focus partition's last stable offset changed. None: its leader does not say."""

    t: float
    offset: int | None
    kind: Literal["stable"] = "stable"


@dataclass(frozen=True, slots=True)
class Read:
    """Records of the lab's topic: consumed by the `group` during the run, or found by the `final` read."""

    t: float
    source: Literal["group", "final"]
    partition: int
    offsets: Sequence[int]
    ids: Sequence[int]
    kind: Literal["read"] = "read"


@dataclass(frozen=True, slots=True)
class Note:
    """Something that a reader should know, such as a producer that died and was replaced."""

    t: float
    text: str
    kind: Literal["note"] = "note"


@dataclass(frozen=True, slots=True)
class Phase:
    """`healing`: the steps are over. `recovered`: all is up and in sync. `read`: the final read reached the end."""

    t: float
    phase: Literal["healing", "recovered", "read"]
    kind: Literal["phase"] = "phase"


@dataclass(frozen=True, slots=True)
class Settled:
    """Where each replica of one partition of the lab's topic ended, once the writers had stopped.

    `digests` sums up each replica's records; there are none for a compacted topic, or in format 1.
    Retention had deleted what lay below `log_start` by the end of the final read.
    """

    t: float
    partition: int
    high_watermark: int | None
    log_ends: Mapping[int, int | None]
    kind: Literal["settled"] = "settled"
    digests: Mapping[int, str | None] | None = None
    log_start: int = 0


@dataclass(frozen=True, slots=True)
class Late:
    """The lab itself held up a link that no fault had touched, for `seconds` until `t`."""

    t: float
    seconds: float
    kind: Literal["late"] = "late"


@dataclass(frozen=True, slots=True)
class Created:
    """From `t` on the lab made these partitions, so each reader of the topic is due them from their first record.

    With `remade`, it deleted the topic first, and the old records were gone by that second.
    """

    t: float
    topic: str
    partitions: Sequence[int]
    remade: float | None = None
    kind: Literal["created"] = "created"


@dataclass(frozen=True, slots=True)
class Trouble:
    """The lab could not go on, or was interrupted."""

    t: float
    text: str
    kind: Literal["trouble"] = "trouble"


@dataclass(frozen=True, slots=True)
class Severed:
    """For a while the lab could not reach its cluster. Nothing that the run saw can be held against anyone."""

    t: float
    text: str
    kind: Literal["severed"] = "severed"


@dataclass(frozen=True, slots=True)
class End:
    """`after` counts the events before it, so that a history with a line taken out is known."""

    t: float
    kind: Literal["end"] = "end"
    after: int | None = None


Event = (
    Start
    | Focus
    | StepDone
    | Fault
    | Reshaped
    | Created
    | RequestHit
    | Members
    | Seen
    | Offsets
    | Controller
    | Write
    | Transaction
    | Stable
    | Read
    | Note
    | Phase
    | Settled
    | Late
    | ClientCheck
    | ClientIds
    | ServiceEvent
    | Trouble
    | Severed
    | End
    | WireEvent
)

"""What the lab saw of the user's service. Part of the stored format, under the rules of `events.py`.

An id is a number that stands for its text, and 0 for a record that has none. Only `Labels` holds any such text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True, slots=True)
class Habit:
    """Something that the service keeps doing. `subject` is the topic, the group, the file or the sink.

    `topic` and `partition` narrow it to one place, and `instance` and `client` to one doer.
    """

    doing: Literal[
        "writes", "commits", "acknowledges", "reads", "lists", "belongs", "accepts", "stores", "verifies"
    ]
    subject: str
    topic: str | None = None
    partition: int | None = None
    instance: int | None = None
    client: int | None = None


@dataclass(frozen=True, slots=True)
class Learnt:
    """What it was doing before the first fault. What was `rare` had ended by then, or came too seldom."""

    t: float
    habits: Sequence[Habit]
    rare: Sequence[Habit] = ()
    kind: Literal["learnt"] = "learnt"


Stage = Literal["start", "tracing", "recovery", "healed", "joined_late", "catch_up", "outputs", "listing"]
# It never showed; showed and stopped; had nothing to read; stopped after its backlog; was still sending that; or
# stopped while the same program took up another topic.
Lack = Literal["absent", "stopped", "unfed", "backlog", "draining", "moved"]


@dataclass(frozen=True, slots=True)
class Awaited:
    """From `began` the lab waited for the service, for up to `limit` seconds. `missing` is what did not come.

    `holding` are the faults in force, and `fault` the last one made. With an `obstacle`, Kafka or the lab was not
    ready for the service. A `deposed` broker still answered as if it led. `detail` is what was seen instead.
    """

    t: float
    began: float
    stage: Stage
    limit: float = 0
    missing: Habit | None = None
    lack: Lack = "stopped"
    holding: str = ""
    fault: str = ""
    obstacle: str | None = None
    deposed: int | None = None
    detail: str = ""
    kind: Literal["awaited"] = "awaited"


@dataclass(frozen=True, slots=True)
class Exited:
    """An instance ended by itself. A negative `code` is a signal."""

    t: float
    instance: int
    code: int
    last_words: str = ""
    kind: Literal["exited"] = "exited"


@dataclass(frozen=True, slots=True)
class Orphaned:
    """An instance ended by itself `without` these, which it depends on. It is started again once they are back."""

    t: float
    instance: int
    code: int
    without: tuple[int, ...]
    last_words: str = ""
    kind: Literal["orphaned"] = "orphaned"


class GroupState(NamedTuple):
    """`lags` is by topic and partition. `state` is None where Kafka does not say."""

    group: str
    lags: Mapping[str, Mapping[int, int]]
    state: str | None
    members: int


class OpenTransaction(NamedTuple):
    topic: str
    partition: int
    offset: int
    transactional_id: str


@dataclass(frozen=True, slots=True)
class Symptoms:
    """As the lab gave up on the service: when it last sent each request, and the end of each of its logs."""

    t: float
    requests: Mapping[str, float]
    groups: Sequence[GroupState] = ()
    transactions: Sequence[OpenTransaction] = ()
    logs: Mapping[str, Sequence[str]] | None = None
    kind: Literal["symptoms"] = "symptoms"


@dataclass(frozen=True, slots=True)
class ClientProgress:
    """The user's service did something that others can see. `activity` is such as "writes to orders"."""

    t: float
    activity: str
    kind: Literal["client_progress"] = "client_progress"


@dataclass(frozen=True, slots=True)
class Listed:
    """The lines that one of the service's two files had gained by `t`. A file with none has one empty event."""

    t: float
    file: Literal["acked", "seen"]
    ids: Sequence[int]
    kind: Literal["listed"] = "listed"


@dataclass(frozen=True, slots=True)
class Removed:
    """Records of the service's that the lab read along, and that Kafka's cleanup had removed by the end."""

    t: float
    topic: str
    partition: int
    by: Literal["compaction", "retention"]
    offsets: Sequence[int]
    ids: Sequence[int]
    kind: Literal["removed"] = "removed"


@dataclass(frozen=True, slots=True)
class Labels:
    """The text of the ids that a report may have to name: those that are not in every place equally often."""

    t: float
    texts: Mapping[int, str]
    kind: Literal["labels"] = "labels"


@dataclass(frozen=True, slots=True)
class ReadBack:
    """The service's topics and files have all been recorded."""

    t: float
    kind: Literal["read_back"] = "read_back"


class Input(NamedTuple):
    """One record that Kafka acknowledged to the lab. It was `sent` at that second, and its topic holds `copies`.

    `outputs` counts the records that have its id, and `distinct` their different contents. Each has a number for
    each entry of `Inputs.gives`.
    """

    id: str
    partition: int
    offset: int
    sent: float
    copies: int
    outputs: tuple[int, ...]
    distinct: tuple[int, ...]


class Yield(NamedTuple):
    """What one input gave before any fault: this many records in these topics together, `distinct` of them unlike.

    They came from this many `instances`, which only the tap can tell.
    """

    topics: tuple[str, ...]
    outputs: int
    distinct: int
    instances: int | None = None


@dataclass(frozen=True, slots=True)
class Inputs:
    """Every input since the service began to read, once its outputs were read back as read_committed.

    If the service never caught up, `due` has the offset in each partition below which it was done with its inputs.
    """

    t: float
    gives: Sequence[Yield]
    inputs: Sequence[Input]
    due: Mapping[int, int] | None = None
    kind: Literal["inputs"] = "inputs"


Answer = Literal["accepted", "refused", "unknown"]


class Journey(NamedTuple):
    """One input of a whole system. It was `sent` at that second, and `answered` as `said`, such as "HTTP 503".

    `places` are the topic, partition and offset of the first few records that hold its id. The rest has an entry
    for each sink: its final `copies`, when it was first `seen`, and between which two reads it was `gone` again.
    """

    id: str
    sent: float
    answered: float
    answer: Answer
    said: str
    places: tuple[tuple[str, int, int], ...]
    copies: tuple[int, ...]
    seen: tuple[float | None, ...]
    gone: tuple[tuple[float, float] | None, ...]


@dataclass(frozen=True, slots=True)
class Journeys:
    """Every input that the lab sent to the `entrance`, which is a process, a topic or unnamed.

    The sinks hold all that they ever will only if the system `drained`. Those that are `crowded` showed several ids
    in one line. `producers` and `consumers` are instances.
    """

    t: float
    entrance: str | None
    sinks: tuple[str, ...]
    inputs: Sequence[Journey]
    drained: bool
    crowded: tuple[str, ...] = ()
    producers: tuple[int, ...] = ()
    consumers: tuple[int, ...] = ()
    kind: Literal["journeys"] = "journeys"


@dataclass(frozen=True, slots=True)
class Verified:
    """What the user's `verify` command made of this many `accepted` and `unknown` ids, once it had had its time.

    It is `fooled` if it also passes ids that were never sent, and `silent` if it did not end. `final` is the last.
    """

    t: float
    outcome: Literal["passed", "failed", "fooled", "silent"]
    accepted: int
    unknown: int
    said: str = ""
    fault: str = ""
    final: bool = False
    kind: Literal["verified"] = "verified"


ServiceEvent = (
    Learnt
    | Awaited
    | Exited
    | Orphaned
    | Symptoms
    | ClientProgress
    | Listed
    | Removed
    | Labels
    | ReadBack
    | Inputs
    | Journeys
    | Verified
)

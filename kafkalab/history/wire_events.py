"""What the tap saw of the user's clients. Part of the stored format, under the rules of `events.py`.

`client` is a small number for each distinct client id, software and instance, and `broker` is Kafka's id. A digest is
a number that stands for a record's key, value and headers: equal records have equal digests. The tap gives a hash,
and a history holds it under a key that nobody keeps. No event holds a record's content, or a credential.
The tap imports this module, so it stays light.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Acks = Literal["0", "1", "all"]
Outcome = Literal["acknowledged", "failed", "unanswered", "sent"]
Isolation = Literal["read_committed", "read_uncommitted"]
Sharing = Literal["acquired", "acknowledged"]
KAFKAS_OWN = ("__consumer_offsets", "__transaction_state", "__share_group_state")


@dataclass(frozen=True, slots=True)
class ClientSeen:
    """Comes before any other event of that client. Not every client names its software, or is in an `instance`."""

    t: float
    client: int
    client_id: str
    software: str | None
    version: str | None
    kind: Literal["client_seen"] = "client_seen"
    instance: int | None = None


@dataclass(frozen=True, slots=True)
class Produced:
    """Attempts to write, with a digest for each record.

    `acknowledged` means that the whole answer was written to the client's socket; `offsets` then has one for
    each record, or none if the answer gave none. `sent` is acks=0, which has no answer. `reused` means that
    the producer had already sent other records under the same sequence number.

    `turns` gives the order of sending, as pairs: the turn of a batch's first record, and its count. Turns are
    sequence numbers for an idempotent `producer`. `stamped` is the newest timestamp, as a second of the run.
    """

    t: float
    client: int
    broker: int
    topic: str
    partition: int
    acks: Acks
    idempotent: bool
    transactional: bool
    outcome: Outcome
    digests: Sequence[int]
    offsets: Sequence[int] = ()
    error: str | None = None
    reused: bool = False
    kind: Literal["produced"] = "produced"
    producer: int = -1
    transaction: int | None = None
    turns: Sequence[int] = ()
    stamped: float | None = None

    @property
    def taken_for_written(self) -> bool:
        return self.outcome in ("acknowledged", "sent")


@dataclass(frozen=True, slots=True)
class Ended:
    """What a client was told of a transaction in which it wrote. It is `unknown` if no answer reached it."""

    t: float
    client: int
    transaction: int
    outcome: Literal["committed", "aborted", "unknown"]
    kind: Literal["ended"] = "ended"


@dataclass(frozen=True, slots=True)
class Fetched:
    """Whole batches that reached the client, from `first` up to but not including `end`.

    The two are equal where a client first asked and got nothing. `epoch` is that of the leader that stored them,
    which tells them from the records that take the same offsets after a truncation.
    """

    t: float
    client: int
    topic: str
    partition: int
    first: int
    end: int
    isolation: Isolation
    kind: Literal["fetched"] = "fetched"
    epoch: int | None = None


@dataclass(frozen=True, slots=True)
class Committed:
    """Kafka accepted a changed offset. A transactional one takes effect only if its transaction commits."""

    t: float
    client: int
    group: str
    topic: str
    partition: int
    offset: int
    transactional: bool
    kind: Literal["committed"] = "committed"


@dataclass(frozen=True, slots=True)
class Shared:
    """A member of a share group was given the offsets from `first` up to `end`, or said that it is done with them."""

    t: float
    client: int
    group: str
    topic: str
    partition: int
    first: int
    end: int
    what: Sharing
    kind: Literal["shared"] = "shared"


@dataclass(frozen=True, slots=True)
class Joined:
    """The client first named this group, or first asked for its offsets in these `topics`."""

    t: float
    client: int
    group: str
    kind: Literal["joined"] = "joined"
    topics: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Transacting:
    """The client first named this transactional id, or gave its transactions a `timeout` in seconds."""

    t: float
    client: int
    transactional_id: str
    kind: Literal["transacting"] = "transacting"
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class Asked:
    """The client sent this broker `count` requests for metadata, or to stay in a group."""

    t: float
    client: int
    broker: int
    about: Literal["metadata", "group"]
    count: int
    kind: Literal["asked"] = "asked"


@dataclass(frozen=True, slots=True)
class Deleted:
    """Kafka accepted the client's request to delete this topic."""

    t: float
    client: int
    topic: str
    kind: Literal["deleted"] = "deleted"


@dataclass(frozen=True, slots=True)
class LateEnd:
    """Kafka answered an EndTxn that was held back. `inside`: a later transaction of its producer was open."""

    t: float
    client: int
    transactional_id: str
    inside: bool
    error: str | None
    kind: Literal["late_end"] = "late_end"


@dataclass(frozen=True, slots=True)
class Refused:
    """Kafka answered `count` requests with this error."""

    t: float
    client: int
    request: str
    error: str
    count: int
    kind: Literal["refused"] = "refused"


@dataclass(frozen=True, slots=True)
class Undecoded:
    """Traffic that could have held writes, reads or commits, and was forwarded unread."""

    t: float
    client: int | None
    what: str
    count: int
    kind: Literal["undecoded"] = "undecoded"


@dataclass(frozen=True, slots=True)
class Stored:
    """Records of the final read, without markers. `hidden` are those of aborted or `open` transactions.

    It has `ids` if the service lists or names any. `epochs` has pairs: an offset, and the leader epoch from there on.
    """

    t: float
    topic: str
    partition: int
    offsets: Sequence[int]
    digests: Sequence[int]
    hidden: Sequence[int] = ()
    kind: Literal["stored"] = "stored"
    open: Sequence[int] = ()
    ids: Sequence[int] = ()
    epochs: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class Bounds:
    """The final read covered this partition from `start` up to but not including `end`.

    `expired` means that retention has deleted records that were written during the run. Those that came before
    the lab could read them are `missed`, or were aborted if it is `transactional`.
    The log ended at `began` when the run did, and at `ready` before the first
    fault. The service had time for all below `until`.
    """

    t: float
    topic: str
    partition: int
    start: int
    end: int
    compacted: bool
    expired: bool = False
    kind: Literal["bounds"] = "bounds"
    began: int = 0
    ready: int = 0
    until: int = 0
    missed: int = 0
    transactional: bool = False


TapEvent = (
    ClientSeen
    | Produced
    | Ended
    | Asked
    | Deleted
    | Fetched
    | Committed
    | Shared
    | Joined
    | Transacting
    | LateEnd
    | Refused
    | Undecoded
)
WireEvent = TapEvent | Stored | Bounds

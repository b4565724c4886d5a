"""Events that only histories of formats 1 and 2 hold. They are read, and never written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class ClientCheck:
    """A finding about the user's program or traffic.

    `untested` means that the run proved nothing. `unchecked` means that this one thing could not be looked at,
    and `warning` that the service stalled where Kafka is to blame. Neither of these two decides the verdict.
    """

    t: float
    name: str
    status: Literal["ok", "failed", "untested", "unchecked", "warning"]
    text: str
    kind: Literal["client_check"] = "client_check"
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ClientIds:
    """The user's ids, once their program has ended. `acked` and `seen` are their files' lines, if they gave any.

    Of the `written` records that a read_committed consumer was given, `stored` has the id of each that is still
    in their topics, and `compacted` and `expired` of each that compaction or retention has removed. `nameless`
    counts those that yield no id. `missed` counts the offsets that were removed before the lab could read them.

    Their consumer must have processed `due`, and may have processed `optional` as well.
    """

    t: float
    acked: Sequence[str] | None
    stored: Sequence[str]
    seen: Sequence[str] | None = None
    due: Sequence[str] = field(default_factory=tuple)
    kind: Literal["client_ids"] = "client_ids"
    written: int | None = None
    compacted: Sequence[str] = field(default_factory=tuple)
    expired: Sequence[str] = field(default_factory=tuple)
    nameless: int = 0
    missed: int = 0
    optional: Sequence[str] | None = None

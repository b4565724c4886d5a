"""One model of a record's fate. Every witness tells what it saw in these terms, and every check reads only these.

A run may have a million records, so they lie in columns. A record is known by its id, a number, and where a witness
knows it by its spot: its place among the flow's places, and its offset there.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kafkalab.verdict.result import Anomaly

Column = NDArray[Any]
Witness = Literal["workload", "tap", "ids", "feeder", "ends"]

# What a writer was told. A copy that is `ALLOWED` may be stored, and need not be. An `EXCUSED` claim owes nothing.
ACKNOWLEDGED, REFUSED, UNKNOWN, ALLOWED, EXCUSED = range(5)
# A stored record is the writer's own, another writer's, from before the run, or hidden by its transaction.
OWN, OTHERS, OLDER, ABORTED, OPEN = range(5)
ENDINGS = ("committed", "aborted", "unknown")

_BITS, _AT_ONCE = 44, 65_536
NOWHERE = (1 << _BITS) - 1  # in place of an offset


def spots(places: ArrayLike, offsets: ArrayLike) -> Column:
    """They sort by place and then by offset. An offset of -1 gives `NOWHERE`."""
    found: Column = np.asarray(offsets, np.int64) & NOWHERE | np.asarray(places, np.int64) << _BITS
    return found


def places_of(spot: Column) -> Column:
    return np.asarray(np.right_shift(spot, _BITS, out=np.empty(len(spot), np.int32), casting="unsafe"))


def offsets_of(spot: Column) -> Column:
    return spot & NOWHERE


def joined(lists: Iterable[ArrayLike], kind: type = np.int64) -> Column:
    """It grows in place, so that the parts and the whole are never in memory at once."""
    whole = bytearray()
    for each in lists:
        whole += np.asarray(each, kind).tobytes()
    return np.frombuffer(whole, kind)


def distinct(numbers: Column) -> Column:
    """Sorted. `np.unique` would build a hash table of five times their size."""
    ordered = np.sort(numbers)
    kept: Column = ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]
    return kept


def repeats(ordered: Column) -> Column:
    """Of these sorted numbers, each that equals the one before it."""
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


def covered(ordered: Column, ranges: Iterable[tuple[int, int]]) -> Column:
    """For each of these sorted numbers, whether it lies in a range. A range's end is not part of it."""
    found = np.zeros(len(ordered), bool)
    for bounds in ranges:
        found[slice(*np.searchsorted(ordered, bounds))] = True
    return found


def counts_of(values: Column) -> dict[Any, int]:
    """How often each is there, the lowest first."""
    return dict(zip(*(each.tolist() for each in np.unique(values, return_counts=True)), strict=True))


def find(ordered: Column, wanted: Column) -> Column:
    """The first index of each wanted number, or -1."""
    found = np.full(len(wanted), -1, np.int32)
    for first in range(0, len(wanted) if len(ordered) else 0, _AT_ONCE):
        # Hashed ids would send each search to memory that no cache holds, unless they are sorted first.
        order = first + np.argsort(wanted[first : first + _AT_ONCE])
        part = wanted[order]
        at = np.searchsorted(ordered, part).clip(max=len(ordered) - 1)
        found[order] = np.where(ordered[at] == part, at, -1)
    return found


def renumbered(claimed: Column, stored: Column) -> tuple[Column, Column, Column]:
    """Every id once, in order, and these two lists as places among those."""
    ids = distinct(claimed)
    if len(others := stored[find(ids, stored) < 0]):
        ids = distinct(np.concatenate([ids, others]))
    if len(ids) and (ids[0], ids[-1]) == (0, len(ids) - 1):
        return ids, claimed, stored
    return ids, find(ids, claimed), find(ids, stored)


class Place(NamedTuple):
    """A partition, which was read back from `start` up to `end` unless that is None.

    `expired` means that retention has deleted records of this run.
    """

    topic: str
    partition: int
    start: int = 0
    end: int | None = None
    compacted: bool = False
    expired: bool = False


@dataclass(frozen=True)
class Claims:
    """Each says that a record was sent, and what its writer was told at `t`. One value may stand for a column.

    A record that a reader was `given` is promised too. Each `writer` sent its records in the order of their `turn`.
    `source` is the witness's own way back to its event. What was `in_flight` when the lab ended its writer was never
    given up. In any column, -1 is none.
    """

    id: Column
    outcome: Any = ACKNOWLEDGED
    t: Any = 0.0
    spot: Any = -1
    given: Any = False
    writer: Any = -1
    turn: Any = 0
    transaction: Any = -1
    source: Any = -1
    in_flight: Any = False

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, np.broadcast_to(getattr(self, each.name), len(self.id)))


@dataclass(frozen=True)
class Contents:
    """What the sink holds at the end, a row for each record. Where claims have offsets, it is in the order of spots.

    Up to `unidentified` more records may be there, whose ids nobody knows. Kafka's cleanup or a deletion surely took
    `unread` more before the lab had seen them.
    """

    id: Column
    spot: Column
    state: Column
    unidentified: int = 0
    unread: int = 0


@dataclass(frozen=True)
class Reader:
    """The deliveries to one reader. Of the `rows` of the contents that it could get, some were `due` to it.

    A witness tells either which of those rows it was `given`, or only the ids that it `listed` as processed. It had
    listed the first `early` of those before any row that is due was written.
    """

    name: str
    rows: Column
    due: Column
    given: Column | None = None
    listed: Column | None = None
    client: int | None = None
    early: int = 0


class Doubt(NamedTuple):
    """Why an anomaly could have gone unseen. `explanations/gaps.py` has the words for each `kind`."""

    anomaly: Anomaly
    kind: str
    count_: int = 0
    names: tuple[str, ...] = ()
    topic: str | None = None


@dataclass(frozen=True)
class Flow:
    """The claims, deliveries and contents that belong together.

    The witness `sees` some anomalies, each in those topics or, with None, anywhere. Its ids are `exact` if the lab
    gave them out, so that no two records share one by chance. A writer that is `crowded` may be several producers.
    `endings` has each transaction's outcome, as its place in `ENDINGS`, and `labels` the text of some ids.
    """

    witness: Witness
    sees: Mapping[Anomaly, frozenset[str] | None]
    claims: Claims
    contents: Contents
    places: Sequence[Place] = ()
    readers: Sequence[Reader] = ()
    endings: Column = field(default_factory=lambda: np.empty(0, np.int8))
    exact: bool = False
    crowded: Sequence[int] = ()
    labels: Mapping[int, str] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()


@dataclass(frozen=True)
class Found:
    """What a check found: a `count`, and the `claims` and the `rows` concerned."""

    count: int
    claims: Column = field(default_factory=lambda: np.empty(0, np.int64))
    rows: Column = field(default_factory=lambda: np.empty(0, np.int64))
    doubts: Sequence[Doubt] = ()

"""A record is lost when its acknowledgement reached the client, and the final log lacks it at that offset.

With acks=0 there is no acknowledgement, and the client takes a record for written once it is sent. Such a record
is lost when no stored one is left that has its content.

Retention deletes the start of a log, and what lay there cannot be checked. Compaction empties offsets and never
fills them again, so an empty one is no loss. But an offset holds one record: where Kafka gave it out twice, one of
the two is lost, even if they are equal or the offset is empty by now.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from kafkalab.history.wire_events import Produced
from kafkalab.spec.views import Key
from kafkalab.verdict.wire.index import FinalLog, Wire


@dataclass
class Fate:
    """Of one client's records. `losses` has each attempt that lost some, and how many."""

    acknowledged: int = 0
    unchecked: int = 0
    losses: list[tuple[Produced, int]] = field(default_factory=list)

    @property
    def lost(self) -> int:
        return sum(count for _, count in self.losses)


def fates(wire: Wire) -> Mapping[int, Fate]:
    found: dict[int, Fate] = defaultdict(Fate)
    taken: dict[Key, set[int]] = defaultdict(set)
    spare: dict[str, Counter[int]] = {}
    # The latest first, since that is the one which keeps an offset that was given out twice.
    for sent in reversed(wire.produced):
        if sent.outcome not in ("acknowledged", "sent"):
            continue
        if (log := wire.logs.get(key := (sent.topic, sent.partition))) is None:
            gone, unchecked = 0, len(sent.digests)
        elif sent.offsets:
            gone, unchecked = _by_offset(sent, log, taken[key])
        else:
            if sent.topic not in spare:
                stored = wire.stored(sent.topic)
                spare[sent.topic] = Counter(digest for *_, digest, claimed in stored if not claimed)
            absent = _by_content(sent, spare[sent.topic])
            gone, unchecked = (0, absent) if log.cleaned else (absent, 0)
        fate = found[sent.client]
        fate.acknowledged += len(sent.digests)
        fate.unchecked += unchecked
        fate.losses += [(sent, gone)] if gone else []
    return found


def _by_offset(sent: Produced, log: FinalLog, taken: set[int]) -> tuple[int, int]:
    """How many are lost, and how many cannot be checked. The others' offsets are added to `taken`."""
    gone = expired = 0
    for offset, digest in zip(sent.offsets, sent.digests, strict=True):
        holder, early = log.at(offset), offset < log.bounds.start
        emptied = holder is None and offset < log.bounds.end and (early or log.bounds.compacted)
        if offset in taken or not (holder == digest or emptied):
            gone += 1
        else:
            taken.add(offset)
            expired += emptied and early
    return gone, expired


def _by_content(sent: Produced, spare: Counter[int]) -> int:
    """How many have no stored record left in `spare`. Those that have one use it up."""
    absent = 0
    for digest in sent.digests:
        if spare[digest]:
            spare[digest] -= 1
        else:
            absent += 1
    return absent

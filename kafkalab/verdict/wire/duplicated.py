"""A record is duplicated when it is stored twice because it was sent again after a failed or unanswered attempt.

The extra copy is one that no acknowledgement names. An idempotent retry leaves none, since it is answered with
the first attempt's offset. Copies in aborted transactions do not count.

If the program also had that very content acknowledged at two places, it sends equal records on purpose. A copy
may then be a record of its own, and is not checked. Nor is any copy in a topic where many contents repeat so.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from kafkalab.verdict.wire.index import Wire

# The share of a topic's contents that may repeat, as a heartbeat does, while the others still count as unique.
_FEW = 0.05


@dataclass
class Copies:
    """Of one client's records. `example` says where one is stored twice."""

    duplicated: int = 0
    unclear: int = 0
    example: str | None = None


def copies(wire: Wire) -> Mapping[int, Copies]:
    found: dict[int, Copies] = defaultdict(Copies)
    doubtful: dict[str, dict[int, int]] = defaultdict(dict)  # by topic and digest, the client
    on_purpose: dict[str, set[int]] = defaultdict(set)
    for sent in wire.produced:
        if sent.outcome in ("failed", "unanswered"):
            doubtful[sent.topic] |= dict.fromkeys(sent.digests, sent.client)
    for sent in wire.produced:
        if sent.outcome == "sent":
            on_purpose[sent.topic] |= doubtful[sent.topic].keys() & sent.digests
    for topic, senders in doubtful.items():
        places = defaultdict(list)
        acknowledged: Counter[int] = Counter()
        for key, offset, digest, claimed in wire.stored(topic):
            if digest in senders and offset not in wire.logs[key].hidden:
                places[digest].append(f"offset {offset} of {topic}-{key[1]}")
                acknowledged[digest] += claimed
        repetitive = any(len(where) > 1 for where in places.values()) and _is_repetitive(wire, topic)
        for digest, where in places.items():
            extra, own = len(where) - max(acknowledged[digest], 1), found[senders[digest]]
            if repetitive or acknowledged[digest] > 1 or digest in on_purpose[topic]:
                own.unclear += extra
            elif extra:
                own.duplicated += extra
                own.example = own.example or f"one record is at {where[0]} and at {where[1]}"
    return found


def repeated(wire: Wire) -> int:
    """Copies that were each acknowledged to a client with no idempotence.

    They are meant, or else the client gave up waiting, sent again on the same connection, and got both answers.
    """
    contents = defaultdict(list)
    for sent in wire.produced:
        if sent.outcome == "acknowledged" and not sent.idempotent:
            contents[sent.client, sent.topic, sent.partition].append(sent.digests)
    return sum(sum(map(len, each)) - len(set(chain.from_iterable(each))) for each in contents.values())


def _is_repetitive(wire: Wire, topic: str) -> bool:
    contents = Counter(digest for *_, digest, claimed in wire.stored(topic) if claimed)
    return sum(count > 1 for count in contents.values()) > _FEW * len(contents)

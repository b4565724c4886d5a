"""The tap, which knows a record by its content and its offset. It needs nothing from the program.

It sees what Kafka answered and delivered. What the program made of either is beyond it.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import inf

import numpy as np

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.wire_events import ClientSeen, Ended, Produced, Undecoded
from kafkalab.verdict.flow import (
    ABORTED,
    ACKNOWLEDGED,
    ENDINGS,
    EXCUSED,
    OTHERS,
    OWN,
    UNKNOWN,
    Claims,
    Column,
    Contents,
    Doubt,
    Flow,
    distinct,
    find,
    joined,
    renumbered,
    spots,
)
from kafkalab.verdict.moments import Moments
from kafkalab.verdict.result import Anomaly
from kafkalab.verdict.witnesses.fetches import Fetches
from kafkalab.verdict.witnesses.topics import Topics

# An odd number with well-mixed bits, by which equal contents in different topics get different ids.
_TOPIC_APART = 0x2545F4914F6CDD1D


def tap_flow(history: History, topics: Topics) -> Flow | None:
    """A claim's source is its `Produced` event."""
    produced, fetches = history.of(Produced), Fetches(history, topics)
    readers, doubts = fetches.readers()
    doubts += _undecoded(history)
    if not (produced or readers or doubts):
        return None
    endings = {each.transaction: ENDINGS.index(each.outcome) for each in history.of(Ended)}
    sent_ids, ids = _ids(history, topics)
    claims, crowded = _claims(history, topics, sent_ids, endings)
    state, claimed = topics.state.copy(), find(np.sort(sent_ids), ids) >= 0
    state[claimed & (state == OTHERS)] = OWN
    doubts += _bypassed(history, topics, (state == OWN) & ~claimed)
    state[~claimed & (state == OWN)] = OTHERS
    if untold := [sent for sent in produced if sent.transactional and sent.transaction not in endings]:
        at = joined(spots(topics.numbers[sent.topic, sent.partition], sent.offsets) for sent in untold)
        hidden = int((np.append(state, OWN)[find(topics.spot, at)] >= ABORTED).sum())
        doubts += [Doubt("lost", "no_outcome", hidden)] if hidden else []
    written: list[Anomaly] = ["reordered"] if produced and all(sent.turns for sent in produced) else []
    written += ["lost", "duplicated", "torn"] if produced else []
    sees = dict.fromkeys(written, frozenset(sent.topic for sent in produced))
    return Flow(
        "tap",
        {**sees, "aborted_read": None, **({"skipped": fetches.consumed} if fetches.consumed else {})},
        claims,
        Contents(ids, topics.spot, state),
        topics.places,
        readers,
        np.array(
            [endings.get(n, ENDINGS.index("unknown")) for n in range(max(endings, default=-1) + 1)], np.int8
        ),
        crowded=crowded,
        doubts=doubts,
    )


def _ids(history: History, topics: Topics) -> tuple[Column, Column]:
    """Of each record that was sent, and of each that is stored. They are small, where digests are long."""
    salts = {place.topic: n * _TOPIC_APART % (1 << 62) for n, place in enumerate(topics.places)}
    stored = topics.column("digests")
    for key in topics.bounds:
        stored[topics.rows(key)] ^= salts[key[0]]
    return renumbered(
        joined(np.asarray(sent.digests) ^ salts[sent.topic] for sent in history.of(Produced)), stored
    )[1:]


def _claims(
    history: History, topics: Topics, ids: Column, endings: dict[int, int]
) -> tuple[Claims, list[int]]:
    produced, deleted = history.of(Produced), topics.deleted
    sizes = [len(sent.digests) for sent in produced]
    committed = {number for number, ending in endings.items() if ENDINGS[ending] == "committed"}
    writers: dict[tuple[int, int], int] = {}

    def each(value: Callable[[Produced], float], kind: type) -> Column:
        values: Column = np.array([value(sent) for sent in produced], kind)
        return values[0] if len(set(values.tolist())) == 1 else np.repeat(values, sizes)

    def outcome(sent: Produced) -> int:
        untold = sent.transactional and sent.transaction not in endings
        if sent.t <= deleted.get(sent.topic, -inf):
            return EXCUSED
        if sent.taken_for_written:
            key = sent.topic, sent.partition
            at = find(topics.spot, spots(topics.numbers[key], sent.offsets)) if untold else ()
            return EXCUSED if any(row >= 0 and topics.state[row] >= ABORTED for row in at) else ACKNOWLEDGED
        # A program that does not commit knows that its records are not written.
        withdrawn = sent.transactional and sent.transaction not in committed
        return EXCUSED if withdrawn else UNKNOWN

    def transaction(sent: Produced) -> int:
        return sent.transaction or 0 if sent.transaction in endings and outcome(sent) == ACKNOWLEDGED else -1

    def turns(sent: Produced) -> Column:
        runs = zip(sent.turns[::2], sent.turns[1::2], strict=False)
        return np.resize(joined(np.arange(first, first + count) for first, count in runs), len(sent.digests))

    order = joined(map(turns, produced))
    order = find(distinct(order), order)
    claims = Claims(
        ids,
        each(outcome, np.int8),
        each(lambda sent: sent.t, np.float32),
        joined(
            spots(topics.numbers[sent.topic, sent.partition], sent.offsets or [-1] * len(sent.digests))
            for sent in produced
        ),
        writer=each(lambda sent: writers.setdefault((sent.client, sent.producer), len(writers)), np.int32),
        turn=order,
        transaction=each(transaction, np.int32),
        source=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        in_flight=each(_in_flight(history), bool),
    )
    return claims, [number for (_, producer), number in writers.items() if producer < 0]


def _in_flight(history: History) -> Callable[[Produced], bool]:
    """Whether the client may still have meant to send this again, when the lab ended its program.

    It did not if it went on to write later records there, or if it had all the time until the cluster had recovered.
    """
    instances = {seen.client: seen.instance for seen in history.of(ClientSeen)}
    ends = [
        fault for fault in history.of(Fault) if fault.instances and fault.verb.node in ("killed", "stopped")
    ]
    recovered = Moments.of(history).recovered or 0
    written: dict[tuple[int | None, str, int], list[float]] = defaultdict(list)
    last = {sent.transaction: sent.t for sent in history.of(Produced) if sent.transaction is not None}
    for sent in history.of(Produced):
        if sent.taken_for_written:
            written[instances.get(sent.client), sent.topic, sent.partition].append(sent.t)

    def ask(sent: Produced) -> bool:
        if sent.taken_for_written and sent.transaction is None:
            return False
        t = sent.t if sent.transaction is None else last[sent.transaction]
        own = (fault for fault in ends if instances.get(sent.client) in (None, *fault.instances))
        # What a dying program had sent is noted a moment after the signal.
        end = next((fault.t for fault in own if fault.t > t - 1), inf)
        times = written[instances.get(sent.client), sent.topic, sent.partition]
        went_on = bisect_right(times, t + 1) < bisect_left(times, end)
        return not went_on and (end < inf or t > recovered)

    return ask


def _bypassed(history: History, topics: Topics, unclaimed: Column) -> Iterator[Doubt]:
    """A service that the lab did not start writes before the tap listens, and after."""
    started, counts = bool(history.start.client and history.start.client.started), Counter[str]()
    written = {sent.topic for sent in history.of(Produced)}
    for key in topics.bounds if unclaimed.any() else ():
        rows = topics.rows(key)
        between = np.flatnonzero(~unclaimed[rows])
        first, last = (0, rows.stop) if started else (between[0], between[-1]) if len(between) else (0, 0)
        counts[key[0]] += int(unclaimed[rows][first:last].sum()) if key[0] in written else 0
    yield from (Doubt("lost", "bypassed", count, topic=topic) for topic, count in counts.items() if count)


def _undecoded(history: History) -> Sequence[Doubt]:
    """Bytes of no known client, such as a health check's, hide nothing. What they wrote would show as bypassed."""
    found: dict[tuple[Anomaly, str], None] = {}
    for each in history.of(Undecoded):
        if each.client is not None:
            writes, reads = "Produce" in each.what, any(w in each.what for w in ("Fetch", "Commit", "Share"))
            hidden: list[Anomaly] = ["lost", "duplicated", "reordered"] if writes or not reads else []
            hidden += [] if writes else ["skipped"]
            found |= dict.fromkeys((anomaly, each.what) for anomaly in hidden)
    return [Doubt(anomaly, "undecoded", names=(what,)) for anomaly, what in found]

"""The user's clients as the tap saw them: their settings and figures, and how each came to lose or double records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kafkalab.history.loading import History
from kafkalab.history.wire_events import ClientSeen, Committed, Fetched, Joined, Produced, Stored
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import capped, during
from kafkalab.verdict.flow import Column, Found, counts_of
from kafkalab.verdict.ledger import Ledger, nth
from kafkalab.verdict.libraries import Library, libraries, library_of
from kafkalab.verdict.result import Anomaly, WireClient
from kafkalab.verdict.timing import longest_gap, watched
from kafkalab.verdict.witnesses.fetches import reads_aborted

_Own = Produced | Fetched | Committed | Joined
_CLUSTER_LOST = (
    "Its settings are safe, so look at the topic's replicas, min.insync.replicas and unclean elections"
)


def attempts(history: History, ledger: Ledger, claims: Column) -> list[tuple[Produced, int]]:
    """The events of these claims, each with their number."""
    return [
        (history.of(Produced)[source], count)
        for source, count in counts_of(ledger.claims.source[claims]).items()
    ]


def extra_copies(history: History, ledger: Ledger, found: Found) -> list[tuple[Produced, int]]:
    """Each duplicate is put down to the first attempt at its record."""
    first = found.claims[nth(ledger.claim_ids[found.claims]) == 0]
    return attempts(history, ledger, np.repeat(first, ledger.copies[ledger.claim_ids[first]] - 1))


def clients_of(
    history: History, ledger: Ledger | None, found: Mapping[Anomaly, Found]
) -> tuple[WireClient, ...]:
    """Where one client id hides several producers or consumers, the least safe setting stands for them."""
    first: dict[tuple[str, str | None], ClientSeen] = {}
    who = {
        seen.client: first.setdefault((seen.client_id, seen.software), seen)
        for seen in history.of(ClientSeen)
    }
    events: dict[ClientSeen, list[_Own]] = defaultdict(list)
    every: list[_Own] = [
        *history.of(Produced),
        *history.of(Fetched),
        *history.of(Committed),
        *history.of(Joined),
    ]
    for event in (event for event in every if event.client in who):
        events[who[event.client]].append(event)
    lost, doubled = Counter[ClientSeen | None](), Counter[ClientSeen | None]()
    if ledger and "lost" in found:
        for sent, count in attempts(history, ledger, found["lost"].claims):
            lost[who.get(sent.client)] += count
        for sent, count in extra_copies(history, ledger, found["duplicated"]):
            doubled[who.get(sent.client)] += count
    read = {place.topic for place in ledger.flow.places if place.end is not None} if ledger else set()
    span = watched(history)
    return tuple(
        _client(seen, events[seen], (lost[seen], doubled[seen]), read, span)
        for seen in first.values()
        if seen in events
    )


def _client(
    seen: ClientSeen,
    events: Sequence[_Own],
    counts: tuple[int, int],
    read: set[str],
    span: tuple[float, float],
) -> WireClient:
    sent = [each for each in events if isinstance(each, Produced)]
    fetched = [each for each in events if isinstance(each, Fetched)]
    written = [each for each in sent if each.taken_for_written]
    progress: Sequence[_Own] = written or [each for each in events if isinstance(each, Committed)] or fetched
    acks = min((each.acks for each in sent), default=None)
    judged = not sent or any(each.topic in read for each in sent)
    return WireClient(
        client_id=seen.client_id,
        software=seen.software or (library.name if (library := library_of(seen)).client_id else None),
        version=seen.version,
        acks=None if acks is None else "all" if acks == "all" else int(acks),
        idempotent=all(each.idempotent for each in sent) if sent else None,
        transactional=any(each.transactional for each in sent),
        isolation=max((each.isolation for each in fetched), default=None),
        topics=tuple(sorted({each.topic for each in sent} | {each.topic for each in fetched})),
        groups=tuple(sorted({each.group for each in events if isinstance(each, Joined)})),
        acknowledged=sum(len(each.digests) for each in written),
        lost=counts[0] if judged else None,
        duplicated=counts[1] if judged else None,
        longest_stall=longest_gap([each.t for each in progress], span, ongoing=False),
    )


def unsafe_settings(history: History) -> Iterator[str]:
    known, clients = libraries(history), {seen.client: seen for seen in history.of(ClientSeen)}
    for client, acks, idempotent in dict.fromkeys(
        (s.client, s.acks, s.idempotent) for s in history.of(Produced)
    ):
        library = known[client]
        if acks == "0":
            yield f"{library.name} sends acks=0, so it never learns of a record that was not stored. {library.acks}"
        elif acks == "1":
            yield f"{library.name} sends acks=1, so a record is lost if its leader fails before a copy. {library.acks}"
        if not idempotent:
            yield f"{library.name} is not idempotent, so a retry can store a record twice. {library.idempotence}"
    transactional = {sent.topic for sent in history.of(Produced) if sent.transactional}
    transactional |= {part.topic for part in history.of(Stored) if part.hidden}
    dirty: dict[Library, set[str]] = defaultdict(set)
    for fetched in history.of(Fetched):
        if fetched.topic in transactional and reads_aborted(fetched, clients):
            dirty[known[fetched.client]].add(fetched.topic)
    for library, topics in dirty.items():
        yield f"{library.name} reads aborted records of {listed(sorted(topics))} too. {library.isolation}"


def explain_loss(history: History, ledger: Ledger, found: Found) -> tuple[str, tuple[str, ...]]:
    losses, places = attempts(history, ledger, found.claims), defaultdict(list)
    for sent, count in losses:
        places[sent.topic, sent.partition, sent.broker].append((sent.t, count))

    def line(place: tuple[str, int, int]) -> str:
        times, counts = zip(*places[place], strict=True)
        records = f"{counted(sum(counts), 'record')} of partition {place[1]} of {place[0]}"
        return f"{records}, sent to {history.broker_name(place[2])} {during(times)}"

    causes = (_cause(history, own, library) for library, own in by_library(history, losses).items())
    return " ".join(causes), capped(list(places), line, "partition")


def overtaken(history: History) -> Iterator[str]:
    """A broker that does not know a producer yet takes any sequence number, so the first batch can be left out."""
    firsts = [
        s for s in history.of(Produced) if s.idempotent and s.outcome == "failed" and list(s.turns[:1]) == [0]
    ]
    missing = {digest for sent in firsts for digest in sent.digests}
    for part in history.of(Stored) if missing else ():
        missing.difference_update(part.digests)
    went_on = {
        (s.producer, s.topic, s.partition) for s in history.of(Produced) if missing and s.taken_for_written
    }
    left = [
        (s, 1) for s in firsts if s.digests[0] in missing and (s.producer, s.topic, s.partition) in went_on
    ]
    for library in by_library(history, left):
        if library.first_batch:
            yield (
                f"Kafka refused a new producer's first batch and stored its second, and {library.name} then takes "
                f"both for delivered. {library.first_batch}."
            )


def by_library(
    history: History, sent: Sequence[tuple[Produced, int]]
) -> dict[Library, list[tuple[Produced, int]]]:
    """A service that makes a producer for each record may have thousands of clients."""
    found, known = defaultdict(list), libraries(history)
    for each in sent:
        found[known[each[0].client]].append(each)
    return found


def _cause(history: History, losses: Sequence[tuple[Produced, int]], library: Library) -> str:
    count = sum(count for _, count in losses)
    acks, records = min(sent.acks for sent, _ in losses), counted(count, "record")
    brokers = listed(sorted(history.broker_name(sent.broker) for sent, _ in losses))
    if all(sent.reused for sent, _ in losses):
        return (
            f"{library.name} gave new records the sequence number of earlier ones. Kafka took them for a retry, so it "
            f"acknowledged {records} and did not store {'it' if count == 1 else 'them'}. {library.sequences}."
        )
    if all(sent.transactional for sent, _ in losses):
        return f"{library.name} committed {records} in transactions, and a read_committed consumer cannot get them."
    happened = {
        "0": f"it never learnt that {records} did not reach the log, and they are lost",
        "1": f"{brokers} acknowledged {records} that it never replicated, and they are lost",
        "all": f"{brokers} acknowledged {records}, and they are lost all the same",
    }[acks]
    return f"{library.name} sent acks={acks}; {happened}. {_CLUSTER_LOST if acks == 'all' else library.acks}."

"""What the wire says of each client: its settings, its figures, the checks, and the fixes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kafkalab.history.loading import History
from kafkalab.history.wire_events import Committed, Fetched, Joined, Produced, Undecoded
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import capped, during, numbered, were
from kafkalab.verdict.result import Check, WireClient
from kafkalab.verdict.timing import longest_gap
from kafkalab.verdict.wire.duplicated import Copies, copies, repeated
from kafkalab.verdict.wire.index import Wire
from kafkalab.verdict.wire.libraries import Library, library_of
from kafkalab.verdict.wire.lost import Fate, fates
from kafkalab.verdict.wire.skipped import Skip, skips

_Own = Produced | Fetched | Committed | Joined
_CLUSTER_LOST = (
    "Its settings are safe, so look at the topic's replicas, min.insync.replicas and unclean elections"
)


@dataclass(frozen=True)
class WireFindings:
    clients: tuple[WireClient, ...] = ()
    checks: tuple[Check, ...] = ()
    warnings: tuple[str, ...] = ()


def judge_wire(history: History, *, written: int | None, exactly_once: bool) -> WireFindings:
    """`written` counts the service's records that a consumer could read, whether or not they passed the tap."""
    wire = Wire(history)
    libraries = {number: library_of(seen) for number, seen in wire.clients.items()}
    fate, extra = fates(wire), copies(wire)
    events: dict[int, list[_Own]] = defaultdict(list)
    every: list[_Own] = [*wire.produced, *history.of(Fetched), *history.of(Committed), *history.of(Joined)]
    for event in every:
        events[event.client].append(event)
    clients = {
        number: _client(wire, number, events[number], fate.get(number), extra.get(number))
        for number in libraries
    }
    clients = {number: client for number, client in clients.items() if client.topics or client.groups}
    checks = list(_unseen(wire, written))
    if wire.logs:
        if fate:
            checks += _lost(wire, fate, libraries)
        if any(own.unchecked < own.acknowledged for own in fate.values()):
            checks += _duplicated(wire, extra, clients, libraries, exactly_once)
        if (found := list(skips(wire))) and not history.of(Undecoded):
            checks.append(_skipped(found, libraries))
    transactional = {sent.topic for sent in wire.produced if sent.transactional}
    transactional |= {topic for (topic, _), log in wire.logs.items() if log.hidden}
    reads = defaultdict(set)
    for fetched in history.of(Fetched):
        if fetched.isolation == "read_uncommitted":
            reads[fetched.client].add(fetched.topic)
    warnings = (
        warning
        for number, client in clients.items()
        for warning in _unsafe(client, libraries[number], sorted(reads[number] & transactional))
    )
    return WireFindings(tuple(clients.values()), tuple(checks), tuple(dict.fromkeys(warnings)))


def _client(
    wire: Wire, number: int, events: Sequence[_Own], fate: Fate | None, extra: Copies | None
) -> WireClient:
    """Where one client id hides several producers or consumers, the least safe setting stands for them."""
    history, seen = wire.history, wire.clients[number]
    sent = [each for each in events if isinstance(each, Produced)]
    fetched = [each for each in events if isinstance(each, Fetched)]
    committed = [each for each in events if isinstance(each, Committed)]
    progress: Sequence[Produced | Committed | Fetched] = (
        [each for each in sent if each.outcome in ("acknowledged", "sent")] or committed or fetched
    )
    acks = min((each.acks for each in sent), default=None)
    judged = not sent or (bool(wire.logs) and not (fate and fate.unchecked == fate.acknowledged))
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
        acknowledged=fate.acknowledged if fate else 0,
        lost=(fate.lost if fate else 0) if judged else None,
        duplicated=(extra.duplicated if extra else 0) if judged else None,
        longest_stall=longest_gap(history, [each.t for each in progress]),
    )


def _lost(wire: Wire, fate: Mapping[int, Fate], libraries: Mapping[int, Library]) -> Iterator[Check]:
    history = wire.history
    # By library, since a service that makes a producer for each record may have thousands of clients.
    losing: dict[Library, Fate] = defaultdict(Fate)
    for number, own in fate.items():
        if own.losses:
            losing[libraries[number]].losses += own.losses
    causes = [_cause(history, own, library) for library, own in losing.items()]
    total = sum(own.acknowledged - own.unchecked for own in fate.values())
    places = defaultdict(list)
    for own in losing.values():
        for sent, count in own.losses:
            places[sent.topic, sent.partition, sent.broker].append((sent.t, count))

    def line(place: tuple[str, int, int]) -> str:
        times, counts = zip(*places[place], strict=True)
        records = f"{counted(sum(counts), 'record')} of partition {place[1]} of {place[0]}"
        return f"{records}, sent to {history.broker_name(place[2])} {during(times)}"

    if total or causes:
        text = " ".join(causes) or f"None of the {counted(total, 'record')} that your clients wrote was lost."
        yield Check("wire_lost", not causes, text, capped(list(places), line, "partition"))
    if unchecked := sum(own.unchecked for own in fate.values()):
        text = f"{were(unchecked, 'record')} not checked for loss, since Kafka's cleanup or a deletion came first."
        yield Check("wire_aged_out", None, text, not_checked="loss of records that aged out")


def _cause(history: History, fate: Fate, library: Library) -> str:
    by_acks = Counter[str]()
    for sent, count in fate.losses:
        by_acks[sent.acks] += count
    acks, records = min(by_acks), counted(fate.lost, "record")
    brokers = listed(sorted(history.broker_name(sent.broker) for sent, _ in fate.losses))
    if all(sent.reused for sent, _ in fate.losses):
        return (
            f"{library.name} gave new records the sequence number of earlier ones. Kafka took them for a retry, so it "
            f"acknowledged {records} and did not store {'it' if fate.lost == 1 else 'them'}. {library.sequences}."
        )
    happened = {
        "0": f"it never learnt that {records} did not reach the log, and they are lost",
        "1": f"{brokers} acknowledged {records} that it never replicated, and they are lost",
        "all": f"{brokers} acknowledged {records}, and they are lost all the same",
    }[acks]
    return f"{library.name} sent acks={acks}; {happened}. {_CLUSTER_LOST if acks == 'all' else library.acks}."


def _duplicated(
    wire: Wire,
    extra: Mapping[int, Copies],
    clients: Mapping[int, WireClient],
    libraries: Mapping[int, Library],
    exactly_once: bool,
) -> Iterator[Check]:
    doubling = {number: own for number, own in extra.items() if own.duplicated}
    causes = [
        f"{libraries[number].name} sent records again after attempts that failed or got no answer, which left "
        f"{counted(own.duplicated, 'duplicate')}. "
        f"{libraries[number].resends if clients[number].idempotent else libraries[number].idempotence}."
        for number, own in doubling.items()
    ]
    text = " ".join(causes) or "No retry of your clients left a duplicate."
    examples = tuple(own.example for own in doubling.values() if own.example)
    yield Check("wire_duplicated", not (causes and exactly_once), text, examples)
    if unclear := sum(own.unclear for own in extra.values()) or (exactly_once and repeated(wire)):
        text = f"{counted(unclear, 'record')} may be duplicates, or equal records that your program sent on purpose."
        yield Check("wire_equal_records", None, text, not_checked="duplicates of equal records")


def _skipped(found: Sequence[Skip], libraries: Mapping[int, Library]) -> Check:
    real = [skip for skip in found if skip.offsets]

    def line(skip: Skip) -> str:
        return f"{skip.group}: {numbered('offset', skip.offsets)} of partition {skip.key[1]} of {skip.key[0]}"

    if not real and (shared := [skip.group for skip in found if skip.shared]):
        text = (
            f"Skips were not checked for {listed(shared)}, since another group may read the same topic under the "
            "same client id. Give each group its own."
        )
        return Check("wire_skipped", None, text, not_checked="skipped records")
    if not real:
        return Check(
            "wire_skipped", True, "No group of yours committed past a record that it had not fetched."
        )
    records = counted(sum(len(skip.offsets) for skip in real), "record")
    text = (
        f"The group {listed(skip.group for skip in real)} committed past {records} that "
        f"{libraries[real[0].client].name} never fetched. Commit only what you have processed, and after an error "
        "go back to the committed offset and never to the end of the log."
    )
    return Check("wire_skipped", False, text, capped(real, line, "partition"))


def _unseen(wire: Wire, written: int | None) -> Iterator[Check]:
    """Traffic of the service's that the tap could not read, or that went round it."""
    undecoded = Counter[str]()
    for event in wire.history.of(Undecoded):
        undecoded[event.what] += event.count
    if undecoded:
        text = f"The tap passed on traffic that it could not read: {listed(undecoded)}."
        yield Check("wire_undecoded", None, text, not_checked="undecoded traffic")
    elif wire.produced and (past := (written or 0) - sum(len(sent.digests) for sent in wire.produced)) > 0:
        text = f"At least {counted(past, 'record')} in your topics did not pass the tap."
        yield Check("wire_bypassed", None, text, not_checked="traffic that went round the tap")


def _unsafe(client: WireClient, library: Library, dirty_reads: Sequence[str]) -> Iterator[str]:
    if client.acks == 0:
        yield f"{library.name} sends acks=0, so it never learns of a record that was not stored. {library.acks}"
    elif client.acks == 1:
        yield f"{library.name} sends acks=1, so a record is lost if its leader fails before a copy. {library.acks}"
    if client.idempotent is False:
        yield f"{library.name} is not idempotent, so a retry can store a record twice. {library.idempotence}"
    if dirty_reads:
        yield f"{library.name} reads aborted records of {listed(dirty_reads)} too. {library.isolation}"

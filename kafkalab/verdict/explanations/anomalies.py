"""What a check found among the service's records, in a few sentences and lines of evidence."""

import numpy as np

from kafkalab.history.events import Created
from kafkalab.history.loading import History
from kafkalab.history.wire_events import Fetched, Shared
from kafkalab.phrases import counted, listed
from kafkalab.verdict.checks.skipped import skipped
from kafkalab.verdict.evidence_text import MOST_LINES, capped, numbered, quoted, were
from kafkalab.verdict.explanations import clients
from kafkalab.verdict.explanations.journeys import explain_journeys
from kafkalab.verdict.explanations.pipeline import explain_inputs
from kafkalab.verdict.flow import ABORTED, Column, Found, offsets_of, places_of
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.libraries import libraries
from kafkalab.verdict.result import Anomaly

Told = tuple[str, tuple[str, ...]]


def explain(history: History, ledger: Ledger, anomaly: Anomaly, found: Found, *, fails: bool) -> Told:
    """Ids tell only which records. The other witnesses know a cause."""
    text, evidence = _told(history, ledger, anomaly, found, fails=fails)
    causes = clients.overtaken(history) if anomaly == "lost" and ledger.flow.witness != "tap" else ()
    return " ".join([text, *causes]), evidence


def _told(history: History, ledger: Ledger, anomaly: Anomaly, found: Found, *, fails: bool) -> Told:
    if ledger.flow.witness == "ends":
        return explain_journeys(history, anomaly, found, fails=fails)
    if ledger.flow.witness == "feeder":
        return explain_inputs(history, ledger, anomaly, found, fails=fails)
    if ledger.flow.witness == "tap" and anomaly == "lost":
        return clients.explain_loss(history, ledger, found)
    tell = _by_tap if ledger.flow.witness == "tap" else _by_ids
    rows = found.rows[: found.count] if anomaly == "reordered" else found.rows
    spot = ledger.contents.spot[rows] if len(rows) else ledger.claims.spot[found.claims]
    return tell(history, ledger, anomaly, found), (*_places(ledger, spot), *_ids(ledger, found))


def labels_of(ledger: Ledger, found: Found) -> tuple[str, ...]:
    """An id whose text was not kept goes by its number."""
    numbers = ledger.row_ids[found.rows] if len(found.rows) else ledger.claim_ids[found.claims]
    return tuple(ledger.name(number) or f"#{ledger.ids[number]}" for number in numbers.tolist())


def _by_tap(history: History, ledger: Ledger, anomaly: Anomaly, found: Found) -> str:
    records, known = counted(found.count, "record"), libraries(history)
    if anomaly == "duplicated":
        return " ".join(
            f"{library.name} sent records again after attempts that failed or got no answer, which left "
            f"{counted(sum(count for _, count in own), 'duplicate')}. "
            f"{library.resends if all(sent.idempotent for sent, _ in own) else library.idempotence}."
            for library, own in clients.by_library(
                history, clients.extra_copies(history, ledger, found)
            ).items()
        )
    if anomaly == "reordered":
        library = known[clients.attempts(history, ledger, found.claims)[0][0].client]
        late = f"{were(found.count, 'record')} stored after one that {library.name} first sent later"
        return f"{late}. {library.ordering}."
    if anomaly == "torn":
        return (
            f"{were(found.count, 'transaction')} torn: some of the records took effect, and others did not."
        )
    if len(found.claims):
        return f"{records} of transactions that your client aborted can be read as if committed."
    if anomaly == "aborted_read":
        state = ledger.contents.state
        dirty = (
            r
            for r in ledger.flow.readers
            if r.given is not None and (state[r.rows[r.given]] == ABORTED).any()
        )
        library = known[next(dirty).client]
        return f"{library.name} was given {records} of aborted transactions, and hands them on. {library.isolation}."
    skipping = [reader for reader in ledger.flow.readers if skipped(ledger, reader).count]
    name, groups = known[skipping[0].client].name, [reader.name for reader in skipping if reader.name]
    if shared := {each.group for each in history.of(Shared)}.intersection(groups):
        return (
            f"The share group {listed(sorted(shared))} never acknowledged {records}. Accept or reject every record. "
            "In new partitions it also needs the group setting share.auto.offset.reset=earliest."
        )
    if new := _at_the_start(history, ledger, found):
        return (
            f"{name} passed over {records}, beginning with the first of {new}. Start a partition that has no valid "
            f"offset at its beginning: {known[skipping[0].client].earliest}."
        )
    if not groups:
        return (
            f"{name} read past {records} that it never fetched. After an error or a restart, go on from the last "
            "offset that you processed, and never from the end of the log."
        )
    if any(
        _replaced(history, ledger, reader.rows[~reader.given])
        for reader in skipping
        if reader.given is not None
    ):
        return (
            f"The group {listed(groups)} committed past {records} that took the offsets of others when the log was cut "
            f"back, and {name} did not notice. Turn off unclean elections, or use a client that checks leader epochs."
        )
    return (
        f"The group {listed(groups)} committed past {records} that {name} never fetched. Commit only what you have "
        "processed, and after an error go back to the committed offset and never to the end of the log."
    )


def _at_the_start(history: History, ledger: Ledger, found: Found) -> str | None:
    """A partition that the lab made, in words, whose first record is among those found."""
    spot = ledger.contents.spot[found.rows]
    firsts = {ledger.flow.places[place][:2] for place in places_of(spot[offsets_of(spot) == 0]).tolist()}
    for each in reversed(history.of(Created)):
        for number in (number for number in each.partitions if (each.topic, number) in firsts):
            what = "was added" if each.remade is None else "was made again"
            return f"partition {number} of {each.topic}, which {what}"
    return None


def _replaced(history: History, ledger: Ledger, rows: Column) -> bool:
    """Whether the first of these rows lies at an offset that was fetched, when it held another record."""
    return any(
        (each.topic, each.partition) == ledger.flow.places[place][:2] and each.first <= offset < each.end
        for spot in [ledger.contents.spot[rows[ledger.contents.state[rows] < ABORTED][:1]]]
        for place, offset in zip(places_of(spot).tolist(), offsets_of(spot).tolist(), strict=True)
        for each in history.of(Fetched)
    )


def _by_ids(history: History, ledger: Ledger, anomaly: Anomaly, found: Found) -> str:
    verb = "were" if found.count > 1 else "was"
    if anomaly == "lost":
        least = "At least " if found.count < len(found.claims) else ""
        return f"{least}{found.count:,} of your {counted(len(ledger.claim_ids), 'acknowledged record')} {verb} lost."
    if anomaly == "skipped":
        due = counted(int(ledger.flow.readers[0].due.sum()), "due record")
        return f"{found.count:,} of your {due} {verb} skipped by your consumer."
    if anomaly == "repeated":
        return (
            f"Your consumer processed {counted(found.count, 'record')} again. Store the offset with the effect in one "
            "transaction, or pass over an id that you have processed."
        )
    if anomaly == "aborted_read":
        return (
            f"Your consumer processed {counted(found.count, 'record')} that only aborted transactions hold."
        )
    return f"{were(found.count, 'duplicate')} found among your records."


def _places(ledger: Ledger, spot: Column) -> tuple[str, ...]:
    def line(number: int) -> str:
        place, offsets = ledger.flow.places[number], offsets_of(spot[places_of(spot) == number])
        return f"{numbered('offset', offsets.tolist())} of partition {place.partition} of {place.topic}"

    return capped(np.unique(places_of(spot[spot >= 0])).tolist(), line, "partition")


def _ids(ledger: Ledger, found: Found) -> tuple[str, ...]:
    some = Found(0, found.claims[: 4 * MOST_LINES], found.rows[: 4 * MOST_LINES])
    names = list(dict.fromkeys(map(quoted, labels_of(ledger, some))))[:4] if ledger.flow.labels else []
    return (f"ids such as {listed(names)}",) if names else ()

"""Whether the user's consumer processed every record that was due to it.

Ids are counted: one that n records share must be listed n times. A copy that the producer sent again is not
owed, since a careful consumer drops it. Where ids are shared, a record that was processed twice can stand in
for one that was skipped, so only a count that comes out exactly proves anything.
"""

from collections import Counter

from kafkalab.history.events import ClientIds
from kafkalab.verdict.evidence_text import capped, quoted, were
from kafkalab.verdict.result import Check
from kafkalab.verdict.service.phrasing import UNIQUE_IDS, nameless, of_your, strangers, times, wrong_id_from
from kafkalab.verdict.service.produced import found


def skipped(ids: ClientIds, id_from: str) -> tuple[list[Check], tuple[str, ...] | None]:
    def cannot_tell(text: str, not_checked: str | None = None) -> tuple[list[Check], None]:
        return [Check("client_skipped", None, text, not_checked=not_checked)], None

    seen, due = ids.seen or (), ids.due
    cleaned = "skipped records" if ids.compacted or ids.expired else None
    if ids.nameless and (not due or strangers(seen, due)):
        return cannot_tell(f"Skips cannot be told, because {nameless(ids, id_from)}.")
    if not due:
        return cannot_tell("No record was due to your consumer, so nothing was proved.", cleaned)
    processed, copies = Counter(seen), Counter(due)
    shared = _shared(ids, copies, processed)
    missing = +Counter({id: shared.get(id, 1) - processed[id] for id in copies})

    def tally(id: str) -> str:
        if id not in shared:
            return f"{quoted(id)} was not processed"
        return f"{quoted(id)} is the id of {shared[id]:,} due records, and is listed {times(processed[id])}"

    evidence = capped(list(missing), tally, "id")
    if strangers(seen, due):
        hint = f"None of the ids that your consumer listed was due, so {wrong_id_from(id_from, seen, due)}."
        no_record = ids.optional is not None and strangers(seen, [*due, *ids.optional])
        if no_record or strangers(ids.acked or (), found(ids)):  # so ids are taken from the wrong place
            return cannot_tell(hint)
        evidence = (hint, *evidence)
    if not missing and ids.optional is not None and (reused := _reused(ids, copies)):
        offered = copies + Counter(ids.optional)
        if unclear := [id for id in reused if processed[id] != offered[id]]:
            id = unclear[0]
            count = f"{offered[id]:,} records have the id {quoted(id)}, which was processed {times(processed[id])}"
            why = "records that share an id were removed from the topic" if cleaned else count
            return cannot_tell(f"Skips cannot be told, because {why}: {UNIQUE_IDS}.", cleaned)
    text = f"{of_your(missing.total(), len(due), 'due record')} skipped by your consumer."
    if not shared.keys().isdisjoint(missing):  # later records with these ids hide some
        text = f"At least {text}"
    checks = [Check("client_skipped", not missing, text, evidence)]
    if unchecked := ids.nameless + len(ids.expired):
        text = (
            f"{were(unchecked, 'record')} not expected of your consumer, for having no id or for aging out."
        )
        checks.append(Check("client_not_due", None, text, not_checked="skips of some records"))
    return checks, tuple(missing.elements())


def _shared(ids: ClientIds, copies: Counter[str], processed: Counter[str]) -> dict[str, int]:
    """For each id with several due copies, how many of them the consumer surely had to list."""
    repeated = {id: count for id, count in copies.items() if count > 1}
    if ids.acked:
        listed = Counter(ids.acked)
        return {id: min(count, listed[id]) for id, count in repeated.items() if listed[id] > 1}
    # With no word from the producer, a consumer that lists an id twice shows that it drops no copies.
    return repeated if any(processed[id] > 1 for id in repeated) else {}


def _reused(ids: ClientIds, copies: Counter[str]) -> list[str]:
    """The ids that different records share. Retries double a few records, and never most of them."""
    if ids.acked:
        return [id for id, count in Counter(ids.acked).items() if count > 1 and id in copies]
    return [id for id, count in copies.items() if count > 1] if copies.total() >= 2 * len(copies) else []

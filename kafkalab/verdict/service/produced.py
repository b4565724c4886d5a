"""What became of the records that the user's service wrote.

An acknowledged id is lost when no record has it, whatever the scenario's `outcome`. A record that the lab read
and that compaction or retention removed later is not lost. An id that is listed n times needs n copies, or a
producer that reuses ids could hide a loss. These cases cannot be told from a sound run, and neither pass nor fail:

- Copies are missing, but no id that is listed twice is also stored twice. Nothing then shows that ids are
  reused, and the file may only repeat its lines.
- A reused id has more copies than acknowledgements. Its surplus may stand in for records that were lost.
- Ids are missing, and at least as many records yield no id. They may be the very same records.
"""

from collections import Counter
from collections.abc import Iterator

from kafkalab.history.events import ClientIds
from kafkalab.phrases import counted
from kafkalab.verdict.evidence_text import capped, quoted, were
from kafkalab.verdict.result import Check
from kafkalab.verdict.service.phrasing import UNIQUE_IDS, nameless, of_your, strangers, times, wrong_id_from

LOSS_NOT_CHECKED = (
    "loss not checked: to check it, write the id of each acknowledged record on a line of the file "
    "named by KAFKALAB_ACKS or --acked"
)
_DUPLICATES_NOT_CHECKED = (
    "duplicates not checked: to count them, say where a record keeps its id with --id-from"
)


def found(ids: ClientIds) -> list[str]:
    """The id of every record that was in their topics, now or earlier."""
    return [*ids.stored, *ids.compacted, *ids.expired]


def lost(ids: ClientIds, id_from: str) -> tuple[list[Check], tuple[str, ...] | None]:
    def cannot_tell(text: str, not_checked: str | None = None) -> tuple[list[Check], None]:
        return [Check("client_lost", None, text, not_checked=not_checked)], None

    acked, stored = ids.acked, found(ids)
    if acked is None:
        return cannot_tell(LOSS_NOT_CHECKED, "loss")
    if not acked:
        return cannot_tell("Your file of acknowledged ids is empty, so nothing was proved about loss.")
    if strangers(acked, stored):
        none = f"None of your {counted(len(acked), 'acknowledged id')} is stored"
        return cannot_tell(f"{none}, so {wrong_id_from(id_from, acked, stored)}.")
    listed, copies = Counter(acked), Counter(stored)
    repeated = [id for id, count in listed.items() if count > 1]
    reused = any(copies[id] > 1 for id in repeated)
    missing = +Counter({id: (count if reused else 1) - copies[id] for id, count in listed.items()})

    def tally(id: str) -> str:
        return f"{quoted(id)} was acknowledged {times(listed[id])} and is stored {times(copies[id])}"

    sure = missing.total() - ids.nameless - ids.missed
    if missing and ids.nameless and (not stored or (sure <= 0 and missing.total() > ids.missed)):
        return cannot_tell(f"Loss cannot be told, because {nameless(ids, id_from)}.")
    if not missing and (unclear := [id for id in repeated if copies[id] != listed[id]]):
        # The keys of a compacted topic repeat by design.
        text = f"Loss cannot be told, because {tally(unclear[0])}: {UNIQUE_IDS}."
        return cannot_tell(text, "loss" if ids.compacted else None)
    gone = tuple(missing.elements()) if sure > 0 else ()
    text = f"{of_your(max(sure, 0), len(acked), 'acknowledged record')} lost."
    evidence = capped(list(missing), tally, "id") if gone else ()
    if 0 < sure < len(gone):
        text = f"At least {text}"
        others = counted(len(gone) - sure, "record")
        evidence += (
            f"up to {others} of these may only yield no id, or have been removed before they were read",
        )
    if ids.compacted:
        evidence += (f"{were(len(ids.compacted), 'record')} compacted away: a later record has the same key",)
    unread = 0 if gone else missing.total()
    return [Check("client_lost", not gone, text, evidence), *_removed(len(ids.expired), unread)], gone


def _removed(expired: int, unread: int) -> Iterator[Check]:
    """A record that aged out was there once. Whether it outlived every fault, nobody can say."""
    if expired or unread:
        parts = [f"{were(expired, 'record')} deleted by retention before the end"] if expired else []
        if unread:
            parts.append(
                f"{were(unread, 'record')} perhaps removed by Kafka's cleanup before the lab read them"
            )
        text = f"{', and '.join(parts)}, so it was not checked that they outlived the faults."
        yield Check("client_aged_out", None, text, not_checked="loss of records that aged out")


def duplicated(ids: ClientIds, id_from: str, *, exactly_once: bool) -> tuple[Check, int | None]:
    """Copies beyond one for each acknowledgement. They fail only a promise of `exactly_once`."""
    stored, listed = found(ids), Counter(ids.acked or ())
    if not stored and ids.nameless:
        return Check(
            "client_duplicated", None, f"Duplicates cannot be counted: {nameless(ids, id_from)}."
        ), None
    if not stored or strangers(ids.acked or (), stored):
        return Check("client_duplicated", None, _DUPLICATES_NOT_CHECKED, not_checked="duplicates"), None
    copies = Counter(stored)
    surplus = +Counter({id: count - max(listed[id], 1) for id, count in copies.items()})

    def tally(id: str) -> str:
        told = f"was acknowledged {times(listed[id])} and " if listed[id] else ""
        return f"{quoted(id)} {told}is stored {times(copies[id])}"

    text = f"{were(surplus.total(), 'duplicate')} found among your records."
    if exactly_once and surplus and (any(listed[id] > 1 for id in surplus) or len(surplus) > len(copies) / 2):
        text = f"Duplicates cannot be told from records that share an id: {UNIQUE_IDS}."
        return Check("client_duplicated", None, text, not_checked="duplicates"), None
    return Check(
        "client_duplicated", not (exactly_once and surplus), text, capped(list(surplus), tally, "id")
    ), surplus.total()

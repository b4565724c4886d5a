"""The user's own traffic, judged apart from the lab's. A service that was not tested never passes.

An id in their acknowledged file is lost when no stored record has it, whatever the scenario's `outcome`.
An id that their consumer was due to process is skipped when their seen file lacks it.

An id that the file lists n times needs n stored copies, or a producer that reuses ids could hide a loss.
Two such cases cannot be told from a sound run, and so neither pass nor fail:

- Copies are missing, but no id that is listed twice is also stored twice. Nothing then shows that ids are
  reused, and the file may only repeat its lines.
- A reused id has more copies than acknowledgements. Its surplus may stand in for records that were lost.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kafkalab.history.events import ClientCheck, ClientIds
from kafkalab.history.reading import History
from kafkalab.phrases import counted
from kafkalab.verdict.result import Check, ClientRecords
from kafkalab.verdict.wording import capped, quoted, were

LOSS_NOT_CHECKED = (
    "loss not checked: to check it, write the id of each acknowledged record on a line of the file "
    "named by KAFKALAB_ACKS or --acked"
)
_UNIQUE_IDS = "give each record an id of its own, and list it once"
_OK = {"ok": True, "failed": False, "untested": None}


@dataclass(frozen=True)
class ClientFindings:
    """Every check here matters: one that could not tell makes the run an error."""

    checks: tuple[Check, ...] = ()
    records: ClientRecords | None = None
    notes: tuple[str, ...] = ()


def judge_client(history: History) -> ClientFindings:
    checks = [Check(event.name, _OK[event.status], event.text) for event in history.of(ClientCheck)]
    client = history.start.client
    if client is None:
        return ClientFindings(tuple(checks))
    if not checks:
        checks.append(Check("client", None, "Nothing was observed of your traffic, so nothing was proved."))
    gathered = history.of(ClientIds)
    if not gathered:
        checks.append(Check("client_ids", None, "Your records were not read back, so nothing was proved."))
        return ClientFindings(tuple(checks), ClientRecords())
    ids, records = gathered[-1], ClientRecords()
    if ids.acked is not None:
        found, records = _acknowledged(ids.acked, ids.stored, client.id_from)
        checks += found
    if ids.seen is not None:
        misread = _strangers(ids.acked or (), ids.stored)
        check, skipped = _skipped(ids.seen, ids.due, client.id_from, misread)
        checks.append(check)
        records = replace(records, seen=len(ids.seen), skipped=skipped)
    return ClientFindings(tuple(checks), records, (LOSS_NOT_CHECKED,) if ids.acked is None else ())


def _acknowledged(
    acked: Sequence[str], stored: Sequence[str], id_from: str
) -> tuple[list[Check], ClientRecords]:
    def cannot_tell(text: str) -> tuple[list[Check], ClientRecords]:
        return [Check("client_lost", None, text)], ClientRecords(len(acked))

    if not acked:
        return cannot_tell("Your file of acknowledged ids is empty, so nothing was proved about loss.")
    if _strangers(acked, stored):
        return cannot_tell(
            f"None of your {counted(len(acked), 'acknowledged id')} is stored, "
            f"so {_wrong_id_from(id_from, acked, stored)}."
        )
    listed, copies = Counter(acked), Counter(stored)
    repeated = [id for id, times in listed.items() if times > 1]
    reused = any(copies[id] > 1 for id in repeated)
    missing = Counter({id: (times if reused else 1) - copies[id] for id, times in listed.items()})
    lost = tuple(missing.elements())

    def tally(id: str) -> str:
        return f"{quoted(id)} was acknowledged {_times(listed[id])} and is stored {_times(copies[id])}"

    if not lost and (unclear := [id for id in repeated if copies[id] != listed[id]]):
        return cannot_tell(f"Loss cannot be told, because {tally(unclear[0])}: {_UNIQUE_IDS}.")
    surplus = {id: copies[id] - times for id, times in listed.items() if copies[id] > times}
    extra = sum(surplus.values())
    checks = [
        Check(
            "client_lost",
            not lost,
            f"{_of_your(len(lost), len(acked), 'acknowledged record')} lost.",
            capped(list(+missing), tally, "id"),
        ),
        Check(
            "client_duplicated",
            True,
            f"{were(extra, 'duplicate')} found among your acknowledged records.",
            capped(list(surplus), tally, "id"),
        ),
    ]
    return checks, ClientRecords(len(acked), lost, extra)


def _skipped(
    seen: Sequence[str], due: Sequence[str], id_from: str, misread: bool
) -> tuple[Check, tuple[str, ...] | None]:
    """`misread`: the acknowledged ids already show that the stored ones were taken from the wrong place."""
    if not due:
        return Check(
            "client_skipped", None, "No record was due to your consumer, so nothing was proved."
        ), None
    processed, owed = set(seen), dict.fromkeys(due)
    skipped = tuple(id for id in owed if id not in processed)
    evidence = capped(skipped, lambda id: f"{quoted(id)} was not processed", "id")
    if _strangers(seen, due):
        hint = f"None of the ids that your consumer listed was due, so {_wrong_id_from(id_from, seen, due)}."
        if misread:
            return Check("client_skipped", None, hint), None
        evidence = (hint, *evidence)
    text = f"{_of_your(len(skipped), len(owed), 'due record')} skipped by your consumer."
    return Check("client_skipped", not skipped, text, evidence), skipped


def _strangers(listed: Sequence[str], stored: Sequence[str]) -> bool:
    return bool(listed and stored) and set(listed).isdisjoint(stored)


def _wrong_id_from(id_from: str, listed: Sequence[str], stored: Sequence[str]) -> str:
    return (
        f"--id-from {id_from} is probably wrong: "
        f"your file has {quoted(listed[0])}, and a stored record gives {quoted(stored[0])}"
    )


def _of_your(count: int, total: int, noun: str) -> str:
    return (
        f"{f'{count:,}' if count else 'None'} of your {counted(total, noun)} {'were' if count > 1 else 'was'}"
    )


def _times(count: int) -> str:
    return {0: "nowhere", 1: "once"}.get(count, f"{count:,} times")

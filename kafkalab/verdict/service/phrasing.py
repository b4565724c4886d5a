"""What the checks of a service's ids say in common."""

from collections.abc import Sequence

from kafkalab.history.events import ClientIds
from kafkalab.phrases import counted
from kafkalab.verdict.evidence_text import quoted

UNIQUE_IDS = "give each record an id of its own, and list it once"


def strangers(listed: Sequence[str], stored: Sequence[str]) -> bool:
    return bool(listed and stored) and set(listed).isdisjoint(stored)


def wrong_id_from(id_from: str, listed: Sequence[str], stored: Sequence[str]) -> str:
    return (
        f"--id-from {id_from} is probably wrong: "
        f"your file has {quoted(listed[0])}, and a stored record gives {quoted(stored[0])}"
    )


def nameless(ids: ClientIds, id_from: str) -> str:
    return (
        f"--id-from {id_from} finds no id in {counted(ids.nameless, 'record')} of yours: "
        "say where every record keeps its id, with --id-from value, key, header:NAME or json:FIELD"
    )


def of_your(count: int, total: int, noun: str) -> str:
    return (
        f"{f'{count:,}' if count else 'None'} of your {counted(total, noun)} {'were' if count > 1 else 'was'}"
    )


def times(count: int) -> str:
    return {0: "nowhere", 1: "once"}.get(count, f"{count:,} times")

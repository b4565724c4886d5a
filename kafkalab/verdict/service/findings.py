"""All that a history says of the user's service."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from kafkalab.history.events import ClientCheck, ClientIds, ClientProgress
from kafkalab.history.loading import History
from kafkalab.verdict.ledger import Moments
from kafkalab.verdict.result import Check, ClientRecords
from kafkalab.verdict.service.consumed import skipped
from kafkalab.verdict.service.produced import LOSS_NOT_CHECKED, duplicated, lost

_OK = {"ok": True, "failed": False}
_SKIPS_NOT_CHECKED = (
    "skipped records not checked: to check them, write the id of each processed record on a line of the file "
    "named by KAFKALAB_SEEN or --seen"
)


@dataclass(frozen=True)
class ServiceFindings:
    """A check that could not tell leaves the run with no verdict, unless it is marked `not_checked`."""

    checks: tuple[Check, ...] = ()
    records: ClientRecords | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def judge_service(history: History) -> ServiceFindings:
    events, client = history.of(ClientCheck), history.start.client
    checks = [
        Check(
            event.name,
            _OK.get(event.status),
            event.text,
            not_checked=event.name if event.status in ("unchecked", "warning") else None,
        )
        for event in events
    ]
    records = None
    if client:
        if not checks:
            checks.append(
                Check("client", None, "Nothing was observed of your traffic, so nothing was proved.")
            )
        if gathered := history.of(ClientIds):
            found, records = _judge_ids(gathered[-1], client.id_from, consumes=bool(client.groups))
        else:
            found = [Check("client_ids", None, "Your records were not read back, so nothing was proved.")]
        checks += found
        records = replace(records or ClientRecords(), **_longest_stall(history))
    return ServiceFindings(
        tuple(replace(check, yours=True) for check in checks),
        records,
        tuple(check.text for check in checks if check.text == LOSS_NOT_CHECKED),
        tuple(event.text for event in events if event.status == "warning"),
    )


def _judge_ids(ids: ClientIds, id_from: str, *, consumes: bool) -> tuple[list[Check], ClientRecords]:
    checks, records = [], ClientRecords(written=ids.written)
    if ids.acked is not None or ids.written != 0:  # a service that only consumes has nothing to lose
        loss, gone = lost(ids, id_from)
        duplicates, extra = duplicated(ids, id_from)
        checks += [*loss, duplicates]
        acknowledged = None if ids.acked is None else len(ids.acked)
        records = replace(records, acknowledged=acknowledged, lost=gone, duplicated=extra)
    if ids.seen is not None:
        skips, missed = skipped(ids, id_from)
        checks += skips
        records = replace(records, seen=len(ids.seen), skipped=missed)
    elif consumes:
        checks.append(Check("client_skipped", None, _SKIPS_NOT_CHECKED, not_checked="skipped records"))
    return checks, records


def _longest_stall(history: History) -> dict[str, Any]:
    """The longest gap in any one activity, from the first fault until the lab last looked at the service."""
    fault = Moments.of(history).fault
    until = max((check.t for check in history.of(ClientCheck)), default=0)
    if fault is None or until <= fault:
        return {}
    times = defaultdict(list)
    for progress in history.of(ClientProgress):
        times[progress.activity].append(progress.t)
    gaps = [
        (later - earlier, activity)
        for activity, moments in times.items()
        for earlier, later in pairwise([*(t for t in moments if t < until), until])
        if later > fault
    ]
    if not gaps:
        return {}
    seconds, activity = max(gaps)
    return {"longest_stall": round(seconds, 4), "stalled": activity}

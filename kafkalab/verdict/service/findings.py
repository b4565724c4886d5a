"""All that a history says of the user's service."""

from collections import defaultdict
from dataclasses import dataclass, replace

from kafkalab.history.events import ClientCheck, ClientIds, ClientProgress
from kafkalab.history.loading import History
from kafkalab.verdict.result import Check, ClientRecords, PipelineRecords, WireClient
from kafkalab.verdict.service.consumed import skipped
from kafkalab.verdict.service.pipeline import judge_pipeline
from kafkalab.verdict.service.produced import LOSS_NOT_CHECKED, duplicated, lost
from kafkalab.verdict.timing import longest_gap
from kafkalab.verdict.wire.errors import last_errors
from kafkalab.verdict.wire.findings import WireFindings, judge_wire
from kafkalab.verdict.wire.late_end import late_ends

_OK = {"ok": True, "failed": False}
_COVERS = {
    "wire_lost": "client_lost",
    "wire_duplicated": "client_duplicated",
    "wire_skipped": "client_skipped",
}
# Tracing a pipeline's outputs checks all these.
_TRACED = (*_COVERS.values(), "wire_equal_records", "wire_skipped")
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
    clients: tuple[WireClient, ...] = ()
    pipeline: PipelineRecords | None = None


def judge_service(history: History) -> ServiceFindings:
    events, client = history.of(ClientCheck), history.start.client
    checks = [
        Check(
            event.name,
            _OK.get(event.status),
            event.text,
            (*last_errors(history, event.t), *event.evidence) if event.ends_the_steps else (),
            not_checked=event.name if event.status in ("unchecked", "warning") else None,
        )
        for event in events
    ]
    records, wire, pipeline = None, WireFindings(), None
    if client:
        if not checks:
            checks.append(
                Check("client", None, "Nothing was observed of your traffic, so nothing was proved.")
            )
        ids = next(reversed(history.of(ClientIds)), None)
        exactly_once = client.guarantee == "exactly-once"
        wire = judge_wire(history, written=ids.written if ids else None, exactly_once=exactly_once)
        if ids:
            consumes = bool(client.groups) or any(each.groups for each in wire.clients)
            found, records = _judge_ids(ids, client.id_from, consumes=consumes, exactly_once=exactly_once)
        else:
            found = [Check("client_ids", None, "Your records were not read back, so nothing was proved.")]
        # What the wire has checked is not left unchecked for lack of ids.
        covered = {_COVERS.get(check.name) for check in wire.checks}
        if ids and ids.stored:  # the wire sees only retries, and ids show every copy
            covered.discard("client_duplicated")
        found = [check for check in found if not (check.not_checked and check.name in covered)]
        # A failure that the wire explains is the better reason.
        found = [*wire.checks, *found]
        traced, pipeline = judge_pipeline(history, exactly_once=exactly_once)
        found = [check for check in found if not (pipeline and check.not_checked and check.name in _TRACED)]
        checks += [*traced, *found]
        checks[:0] = late_ends(history)  # it may be why the program crashed
        records = _longest_stall(history, records or ClientRecords())
    return ServiceFindings(
        tuple(replace(check, yours=True) for check in checks),
        records,
        tuple(check.text for check in checks if check.text == LOSS_NOT_CHECKED),
        (*wire.warnings, *(event.text for event in events if event.status == "warning")),
        wire.clients,
        pipeline,
    )


def _judge_ids(
    ids: ClientIds, id_from: str, *, consumes: bool, exactly_once: bool
) -> tuple[list[Check], ClientRecords]:
    checks, records = [], ClientRecords(written=ids.written)
    if ids.acked is not None or ids.written != 0:  # a service that only consumes has nothing to lose
        loss, gone = lost(ids, id_from)
        duplicates, extra = duplicated(ids, id_from, exactly_once=exactly_once)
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


def _longest_stall(history: History, records: ClientRecords) -> ClientRecords:
    times = defaultdict(list)
    for progress in history.of(ClientProgress):
        times[progress.activity].append(progress.t)
    gaps = [(gap, activity) for activity, moments in times.items() if (gap := longest_gap(history, moments))]
    seconds, activity = max(gaps, default=(None, None))
    return replace(records, longest_stall=seconds, stalled=activity)

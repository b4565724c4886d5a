"""How every report says a time, a count, a list of nodes and a fault."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from kafkalab.history.events import Fault
from kafkalab.phrases import counted, listed, one_line
from kafkalab.verdict.result import (
    Anomaly,
    ClientRecords,
    Records,
    RunResult,
    SystemRecords,
    Transactions,
    WireClient,
)

# The probe's own names for a write that reached no broker. It counts as refused, but Kafka refused nothing.
UNSENT = {"NO_LEADER": "there was no leader", "UNREACHABLE": "the broker was out of reach"}
ANOMALIES: dict[Anomaly, str] = {
    "lost": "lost",
    "duplicated": "duplicated",
    "skipped": "skipped",
    "repeated": "processed twice",
    "reordered": "reordered",
    "aborted_read": "aborted but read",
    "torn": "torn",
}
VERDICT_SIGNS = {"pass": "✓", "fail": "✗", "error": "!", "skipped": "–"}


def seconds(value: float | None) -> str:
    if value is None:
        return "–"
    return "<0.1 s" if 0 < value < 0.05 else f"{value:,.1f} s"


def moment(t: float) -> str:
    return f"{t:,.1f} s"


def number(count: int | None) -> str:
    return "?" if count is None else f"{count:,}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def records_line(records: Records) -> str:
    return (
        f"{records.acknowledged:,} acknowledged · {records.refused:,} refused · {records.unknown:,} unknown"
        f" · {number(records.lost)} lost · {number(records.duplicated)} duplicated"
    )


def transactions_line(told: Transactions) -> str:
    return (
        f"{counted(told.committed, 'transaction')} committed · {told.aborted:,} aborted · {told.unknown:,} unknown"
        f" · {number(told.torn)} torn"
    )


def service_line(result: RunResult) -> str:
    """The user's own figures. One that was not measured is left out, and never shown as 0."""
    if result.system:
        return _system_line(result.system)
    records = result.client or ClientRecords()
    counts = {
        "written": records.written or None,
        **dict(zip(("acknowledged", "lost", "duplicated"), result.service_counts, strict=True)),
        "seen": records.seen,
        "skipped": result.count_of("skipped"),
    }
    if traced := result.pipeline:
        counts = {"fed": traced.fed, "missing": traced.missing, "duplicated": traced.duplicated}
    counts |= {
        word: result.count_of(name) or None
        for name, word in ANOMALIES.items()
        if name not in counts and name != "lost" and not (traced and name == "skipped")
    }
    parts = [f"{count:,} {word}" for word, count in counts.items() if count is not None]
    if records.longest_stall is not None:
        parts.append(f"longest stall {seconds(records.longest_stall)} ({records.stalled})")
    return " · ".join(parts) or "nothing was measured"


def _system_line(inputs: SystemRecords) -> str:
    words = ("accepted", "refused", "unknown", "lost", "duplicated")
    parts = [f"{count:,} {word}" for word in words if (count := getattr(inputs, word)) is not None]
    return " · ".join(
        parts + ([] if inputs.verified is None else [f"verify {'passed' if inputs.verified else 'failed'}"])
    )


def client_lines(clients: Sequence[WireClient]) -> list[tuple[str, WireClient]]:
    """Clients that differ only by a number in their ids share a line. Some programs make one for each transaction."""
    alike: dict[str, list[WireClient]] = {}
    for client in clients:
        alike.setdefault(
            _client_line(replace(client, client_id=re.sub(r"[0-9]+", "#", client.client_id))), []
        ).append(client)
    return [
        (_client_line(same[0]), same[0])
        if len(same) == 1
        else (f"{line} · {len(same):,} clients", _summed(same))
        for line, same in alike.items()
    ]


def _summed(same: Sequence[WireClient]) -> WireClient:
    return replace(
        same[0],
        acknowledged=sum(each.acknowledged for each in same),
        lost=None if same[0].lost is None else sum(each.lost or 0 for each in same),
        duplicated=None if same[0].lost is None else sum(each.duplicated or 0 for each in same),
        longest_stall=max((each.longest_stall for each in same if each.longest_stall), default=None),
    )


def _client_line(client: WireClient) -> str:
    name = " ".join(filter(None, (client.software, client.version))) or "unknown software"
    parts = [name, f"id {json.dumps(client.client_id, ensure_ascii=False)}"]
    if client.acks is not None:
        safety = (
            "transactional"
            if client.transactional
            else "idempotent"
            if client.idempotent
            else "not idempotent"
        )
        parts += [f"acks={client.acks}", safety]
    parts += [*filter(None, [client.isolation]), *(f"group {group}" for group in client.groups)]
    return one_line(" · ".join([*parts, listed(client.topics) or "no topic"]))


def lab_records_line(records: Records) -> str:
    """Beside a service, in words that cannot be taken for its figures."""
    own = f"kafkalab wrote {counted(records.acknowledged, 'test record')} of its own"
    if records.lost is None:
        return f"{own}, which were not read back"
    return f"{own}; " + (f"{records.lost:,} of those are gone" if records.lost else "all of those were kept")


def caveat(not_checked: Sequence[str]) -> str:
    """What stands beside the verdict, such as "Loss not checked"."""
    text = f"{listed(not_checked, 5)} not checked, as you allowed" if not_checked else ""
    return text[:1].upper() + text[1:]


def filled(words: str, fault: Fault, everyone: Sequence[str]) -> str:
    """A fault's `done` or one of its captions, for this fault."""
    text = words.format(
        was="was" if len(fault.nodes) == 1 else "were",
        peers=far_side(fault, everyone),
        manner=fault.manner,
        action=fault.action.replace("_", " "),
    )
    return " ".join(text.split())


def far_side(fault: Fault, everyone: Sequence[str]) -> str:
    """The other side of a cut or a delay."""
    others = set(everyone) - set(fault.nodes)
    if len(others) > 1 and others <= set(fault.peers):
        return "the cluster and its clients" if "clients" in fault.peers else "the cluster"
    return listed(fault.peers, most=3) or "the cluster"

"""How every report says a time, a count, a list of nodes and a fault."""

import re
from collections.abc import Sequence

from kafkalab.history.events import Fault
from kafkalab.phrases import listed
from kafkalab.verdict.result import Records

# Control characters, lone surrogates and non-characters: XML forbids them, and UTF-8 cannot hold surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

# The probe's own names for a write that reached no broker. It counts as refused, but Kafka refused nothing.
UNSENT = {"NO_LEADER": "there was no leader", "UNREACHABLE": "the broker was out of reach"}
VERDICT_SIGNS = {"pass": "✓", "fail": "✗", "error": "!", "skipped": "–"}


def printable(text: str) -> str:
    """The text, with what no file or screen can show spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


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


def far_side(fault: Fault, everyone: Sequence[str]) -> str:
    """Whom a cut parts its nodes from."""
    others = set(everyone) - set(fault.nodes)
    if len(others) > 1 and others <= set(fault.peers):
        return "the cluster and its clients" if "clients" in fault.peers else "the cluster"
    return listed(fault.peers, most=3) or "the cluster"

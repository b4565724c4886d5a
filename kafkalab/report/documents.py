"""The JSON that `chaos --json` prints and `result.json` holds. Its keys are a contract: only add to them."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from kafkalab.report.comparison import compare, overall
from kafkalab.spec.timers import changed_timers
from kafkalab.verdict.result import Loss, RunResult

__all__ = ["chaos_document", "chaos_json", "overall"]

FORMAT = 1

Losses = Callable[[Sequence[Loss]], object]


def chaos_document(results: Sequence[RunResult]) -> dict[str, Any]:
    """Plain dicts and lists. To print or save them, `chaos_json` needs far less memory."""
    return _document(results, lambda losses: [_loss(loss) for loss in losses])


def chaos_json(results: Sequence[RunResult]) -> Iterator[str]:
    """The same document as pieces of text, with one loss a line and only one in memory at a time."""
    yield from _pieces(_document(results, lambda losses: map(_loss, losses)), "\n")
    yield "\n"


def _document(results: Sequence[RunResult], losses: Losses) -> dict[str, Any]:
    document: dict[str, Any] = {
        "format": FORMAT,
        "verdict": overall(results),
        "runs": [_run(result, losses) for result in results],
    }
    if len(results) > 1:
        document["comparison"] = [asdict(row) for row in compare(results)]
    return document


def _run(result: RunResult, losses: Losses) -> dict[str, Any]:
    changed = changed_timers(result.spec) if result.spec else {}
    return {
        "scenario": result.scenario,
        "variant": result.variant,
        "verdict": result.verdict,
        "reason": result.reason,
        "complete": result.complete,
        "seconds": result.seconds,
        "folder": str(result.folder) if result.folder else None,
        "topic": result.topic,
        "lab": _lab(result),
        "timers": result.spec.timers if result.spec else None,
        "changed_timers": {key: {"kafka": stock, "fast": fast} for key, (stock, fast) in changed.items()},
        "steps": [_plain(step) for step in result.steps],
        "records": _plain(result.records),
        "checks": [_plain(check) for check in result.checks],
        "failovers": [_plain(failover) for failover in result.failovers],
        "write_stall": result.write_stall,
        "client": _plain(result.client) if result.client else None,
        "notes": list(result.notes),
        "losses": losses(result.losses),
    }


def _lab(result: RunResult) -> dict[str, Any] | None:
    if result.lab is None:
        return None
    lab = _plain(result.lab)
    if spec := result.spec:
        lab |= {
            "mode": spec.mode,
            "kafka": spec.kafka,
            "timers": spec.timers,
            "brokers": len(spec.brokers),
            "controllers": len(spec.quorum),
            "replication_factor": spec.replication_factor,
            "min_isr": spec.min_isr,
            "settings": dict(spec.settings),
            "nodes": [
                {"name": node.name, "id": node.id, "roles": list(node.roles), "rack": node.rack}
                for node in spec.nodes
            ],
        }
    return lab


def _loss(loss: Loss) -> dict[str, Any]:
    return {
        "id": loss.id,
        "partition": loss.partition,
        "offset": loss.offset,
        "broker": loss.broker,
        "at": loss.at,
        "now": loss.now,
    }


def _plain(flat: Any) -> dict[str, Any]:
    """A flat dataclass as JSON would give it back."""
    return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(flat).items()}


def _pieces(value: object, margin: str) -> Iterator[str]:
    inner = margin + "  "
    if isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield f"{',' if index else '{'}{inner}{json.dumps(key)}: "
            yield from _pieces(item, inner)
        yield margin + "}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for index, item in enumerate(value):
            yield f"{',' if index else '['}{inner}"
            yield from _pieces(item, inner)
        yield margin + "]"
    elif isinstance(value, Iterator):
        separator = "["
        for item in value:
            yield f"{separator}{inner}{json.dumps(item)}"
            separator = ","
        yield "[]" if separator == "[" else margin + "]"
    else:
        yield json.dumps(value)

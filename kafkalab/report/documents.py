"""The JSON that `chaos --json` prints and `result.json` holds. Its keys are a contract: only add to them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from kafkalab.report.comparison import compare, overall
from kafkalab.spec.timers import changed_timers
from kafkalab.verdict.result import Loss, RunResult

FORMAT = 1


def chaos_json(results: Sequence[RunResult]) -> Iterator[str]:
    """The document as pieces of text, with one loss a line and only one in memory at a time."""
    document: dict[str, Any] = {
        "format": FORMAT,
        "verdict": overall(results),
        "runs": [_run(result) for result in results],
    }
    if len(results) > 1:
        document["comparison"] = [asdict(row) for row in compare(results)]
    yield from _pieces(document, "\n")
    yield "\n"


def _run(result: RunResult) -> dict[str, Any]:
    changed = changed_timers(result.spec) if result.spec else {}
    return {
        "scenario": result.scenario,
        "variant": result.variant,
        "verdict": result.verdict,
        "reason": result.reason,
        "proved": result.proved,
        "version": result.version,
        "complete": result.complete,
        "seconds": result.seconds,
        "folder": str(result.folder) if result.folder else None,
        "topic": result.topic,
        "lab": _lab(result),
        "timers": result.spec.timers if result.spec else None,
        "changed_timers": {key: {"kafka": stock, "fast": fast} for key, (stock, fast) in changed.items()},
        "steps": [asdict(step) for step in result.steps],
        "records": asdict(result.records),
        "transactions": asdict(result.transactions) if result.transactions else None,
        "checks": [asdict(check) for check in result.checks],
        "failovers": [asdict(failover) for failover in result.failovers],
        "write_stall": result.write_stall,
        "client": asdict(result.client) if result.client else None,
        "clients": [asdict(client) for client in result.clients],
        "pipeline": asdict(result.pipeline) if result.pipeline else None,
        "system": asdict(result.system) if result.system else None,
        "tallies": [
            {"witness": t.witness, "acknowledged": t.acknowledged, **t.counts} for t in result.tallies
        ],
        "notes": result.notes,
        "warnings": result.warnings,
        "not_checked": result.not_checked,
        "losses": map(_loss, result.losses),
    }


def _lab(result: RunResult) -> dict[str, Any] | None:
    if result.lab is None:
        return None
    lab = asdict(result.lab)
    if spec := result.spec:
        lab |= {
            "mode": spec.mode,
            "kafka": spec.kafka,
            "versions": spec.versions,
            "phase": spec.phase,
            "timers": spec.timers,
            "security_protocol": spec.security_protocol,
            "sasl_mechanism": spec.sasl_mechanism,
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
    """`asdict` is too slow for a million of them."""
    return {
        "id": loss.id,
        "partition": loss.partition,
        "offset": loss.offset,
        "broker": loss.broker,
        "at": loss.at,
        "now": loss.now,
    }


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

"""Predicted next to observed, as text and as JSON."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from kafkalab.cli.terminal import Cell, print_json, say, table
from kafkalab.model.uses import Use
from kafkalab.predict.experiment import Trial
from kafkalab.predict.studies import Study

_ACKS = {"all": Use.SAFE_WRITES, "1": Use.FAST_WRITES}


def show_matrix(study: Study, *, as_json: bool) -> None:
    found = {
        (len(t.partition.replicas), t.partition.min_isr, len(t.failures), t.subject.use): t
        for t in study.trials
        if t.partition
    }
    cells = {
        (factor, min_isr, acks, down): [found[factor, min_isr, down, each] for each in (use, Use.READS)]
        for factor, min_isr in sorted({key[:2] for key in found})
        for acks, use in _ACKS.items()
        for down in sorted({key[2] for key in found})
    }
    if as_json:
        keys = ("replication_factor", "min_isr", "acks", "brokers_down")
        rows = [
            dict(zip(keys, cell, strict=True), writes=_trial(writes), reads=_trial(reads))
            for cell, (writes, reads) in cells.items()
        ]
        print_json({**_head(study), "rows": rows})
        return
    say(f"{study.spec.summary} · {study.runtime}")
    say(("The brokers that go down hold the topic's replicas. A read is of a newly written record.", "dim"))
    say()
    lines: list[list[Cell]] = [
        ["RF", "min ISR", "acks", "down", "writes: predicted", "observed", "reads: predicted", "observed"]
    ]
    lines += [[*map(str, cell), *_pair(writes), *_pair(reads)] for cell, (writes, reads) in cells.items()]
    table(lines)
    _conclude(study, {})


def proof_document(study: Study, names: Mapping[str, str]) -> dict[str, Any]:
    trials = [
        {
            "down": [names[failure.node] for failure in trial.failures],
            "use": str(trial.subject.use),
            **_trial(trial, names),
        }
        for trial in study.trials
    ]
    return {**_head(study), "trials": trials}


def show_proof(study: Study, names: Mapping[str, str]) -> None:
    say()
    say(
        ("Proof", "bold"),
        f" on a lab of the same shape: {study.spec.summary}. Predictions are for this version.",
    )
    for failures, trials in groupby(study.trials, lambda trial: trial.failures):
        killed = ", then ".join(names[failure.node] for failure in failures)
        parts = study.parts.get(failures[0].node, ()) if len(failures) == 1 else ()
        say()
        say(
            (f"kill {killed}" if failures else "all nodes up", "bold"),
            f" ({', '.join(parts)})" if parts else "",
        )
        tried = list(trials)
        table(
            [
                ["  use", "predicted", "observed"],
                *([f"  {trial.subject.use}", *_pair(trial)] for trial in tried),
            ]
        )
        for reason in dict.fromkeys(trial.predicted.reason for trial in tried if not trial.predicted.works):
            say((f"  why: {renamed(reason, names)}", "dim"))
    _conclude(study, names)


def _head(study: Study) -> dict[str, Any]:
    spec = study.spec
    return {
        "kafka": spec.kafka,
        "mode": spec.mode,
        "runtime": study.runtime,
        "timers": spec.timers,
        "disagreements": len(study.disagreements),
    }


def _trial(trial: Trial, names: Mapping[str, str] | None = None) -> dict[str, Any]:
    reason = renamed(trial.predicted.reason, names or {})
    return {
        "predicted": trial.predicted.outcome,
        "observed": trial.observed,
        "agrees": trial.agrees,
        "reason": reason,
    }


def _pair(trial: Trial) -> list[Cell]:
    if not trial.agrees:
        return [trial.predicted.outcome, (f"{trial.observed} (DISAGREES)", "bold red")]
    return [trial.predicted.outcome, (trial.observed, "green" if trial.predicted.works else "yellow")]


def renamed(text: str, names: Mapping[str, str]) -> str:
    return " ".join(names.get(word, word) for word in text.split(" "))


def _conclude(study: Study, names: Mapping[str, str]) -> None:
    say()
    for trial in study.disagreements:
        down = ", ".join(names.get(failure.node, failure.node) for failure in trial.failures) or "nothing"
        expected = f"{trial.predicted.outcome} ({renamed(trial.predicted.reason, names)})"
        say(
            ("DISAGREEMENT ", "bold red"),
            f"{trial.subject.use} on {trial.subject.topic} with {down} down: ",
            f"predicted {expected}, observed {trial.observed}",
        )
    agreed = len(study.trials) - len(study.disagreements)
    say(f"Real brokers did as predicted in {agreed} of {len(study.trials)} trials.")

"""Running every check on one flow, and counting what they find."""

from collections.abc import Mapping

import numpy as np

from kafkalab.history.events import Offsets
from kafkalab.history.loading import History
from kafkalab.verdict.checks.duplicated import duplicated
from kafkalab.verdict.checks.lost import lost
from kafkalab.verdict.checks.reordered import reordered
from kafkalab.verdict.checks.skipped import repeated, skipped
from kafkalab.verdict.checks.transactions import aborted_read, torn
from kafkalab.verdict.flow import ACKNOWLEDGED, Column, Found, counts_of, joined, offsets_of, places_of
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import Anomaly, Tally


def examine(ledger: Ledger) -> dict[Anomaly, Found]:
    """What it shows of each anomaly that its witness can see."""

    def of_readers(anomaly: Anomaly) -> Found:
        check = skipped if anomaly == "skipped" else repeated
        each = [check(ledger, reader) for reader in ledger.flow.readers]
        doubts = [doubt for found in each for doubt in found.doubts]
        return Found(
            sum(found.count for found in each), rows=joined(found.rows for found in each), doubts=doubts
        )

    checks = {
        "lost": lost,
        "duplicated": duplicated,
        "reordered": reordered,
        "aborted_read": aborted_read,
        "torn": torn,
    }
    return {name: checks[name](ledger) if name in checks else of_readers(name) for name in ledger.flow.sees}


def tally(history: History, ledger: Ledger, found: Mapping[Anomaly, Found]) -> Tally:
    return Tally(
        ledger.flow.witness,
        int(((ledger.claims.outcome == ACKNOWLEDGED) & ledger.standing).sum()) if "lost" in found else None,
        {name: each.count for name, each in found.items()},
        {
            name: counts_of(_times(history, ledger, each).round(1))
            for name, each in found.items()
            if each.count
        },
    )


def _times(history: History, ledger: Ledger, found: Found) -> Column:
    """When each record was written: by its claim, or else by when the high watermark passed it."""
    if len(found.claims):
        return np.asarray(ledger.claims.t[found.claims], float)
    spot, times = ledger.contents.spot[found.rows], []
    for number in set(places_of(spot).tolist()) - {-1}:
        place = ledger.flow.places[number]
        seen = (each for each in history.of(Offsets) if (each.topic, each.partition) == place[:2])
        marks = [(each.high_watermark, each.t) for each in seen if each.high_watermark is not None]
        passed, t = np.array([*marks, (np.inf, history.duration)]).T
        # After a truncation, an offset is passed again.
        lowest_since = np.minimum.accumulate(passed[::-1])[::-1]
        times.append(t[np.searchsorted(lowest_since, offsets_of(spot[places_of(spot) == number]), "right")])
    return joined(times, float)

"""Several runs side by side: one row per scenario and variant, with repeats folded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from kafkalab.verdict.result import Records, RunResult, Verdict

SERVICE_FIGURES = "Stalls and records are your service's own. A ? was not checked."
WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "pass", "skipped")


@dataclass(frozen=True)
class Row:
    """Times are seconds, over every failover or run. Counts are totals over the runs. None is unknown."""

    scenario: str
    variant: str | None
    runs: int
    passed: int
    verdict: Verdict
    failover_median: float | None
    failover_worst: float | None
    write_stall_median: float | None
    write_stall_worst: float | None
    acknowledged: int
    refused: int
    unknown: int
    lost: int | None
    duplicated: int | None

    @property
    def title(self) -> str:
        return f"{self.scenario} ({self.variant})" if self.variant else self.scenario


def unchecked(results: Iterable[RunResult]) -> list[str]:
    return list(
        dict.fromkeys(what for result in results if overall(results) == "pass" for what in result.not_checked)
    )


def overall(results: Iterable[RunResult]) -> Verdict:
    """The worst verdict. Running nothing is no pass."""
    return min((result.verdict for result in results), key=WORST_FIRST.index, default="skipped")


def repeats(results: Sequence[RunResult]) -> list[list[RunResult]]:
    """The runs of each scenario and variant, in the order in which each was first played."""
    groups: dict[tuple[str, str | None], list[RunResult]] = {}
    for result in results:
        groups.setdefault((result.scenario, result.variant), []).append(result)
    return list(groups.values())


def compare(results: Sequence[RunResult]) -> list[Row]:
    return [fold(group) for group in repeats(results)]


def as_shown(result: RunResult) -> RunResult:
    """For a table with one set of figures: where there is a service, they are its own and not the lab's."""
    if (client := result.client) is None:
        return result
    acknowledged, lost, duplicated = result.service_counts
    records = Records(acknowledged or client.written or 0, 0, 0, lost, duplicated)
    return replace(result, records=records, write_stall=client.longest_stall)


def fold(group: Sequence[RunResult]) -> Row:
    """One row for the repeats of one variant. A skipped run was never played, so it is not counted."""
    played = [result for result in group if result.verdict != "skipped"]
    failovers = [failover.seconds for result in played for failover in result.failovers]
    stalls = [result.write_stall for result in played if result.write_stall is not None]
    return Row(
        scenario=group[0].scenario,
        variant=group[0].variant,
        runs=len(played),
        passed=sum(result.passed for result in played),
        verdict=overall(group),
        failover_median=round(median(failovers), 4) if failovers else None,
        failover_worst=max(failovers, default=None),
        write_stall_median=round(median(stalls), 4) if stalls else None,
        write_stall_worst=max(stalls, default=None),
        acknowledged=sum(result.records.acknowledged for result in played),
        refused=sum(result.records.refused for result in played),
        unknown=sum(result.records.unknown for result in played),
        lost=_total([result.records.lost for result in played]),
        duplicated=_total([result.records.duplicated for result in played]),
    )


def worst(group: Sequence[RunResult]) -> RunResult:
    """The repeat to look at: by verdict, then by records lost, then by the longest stall."""
    return min(
        group,
        key=lambda run: (WORST_FIRST.index(run.verdict), -(run.records.lost or 0), -(run.write_stall or 0)),
    )


def _total(counts: Sequence[int | None]) -> int | None:
    """A run that could not count must not hide what the others found, nor let their zeros speak for it."""
    total = sum(count for count in counts if count is not None)
    return total if total or (counts and None not in counts) else None

"""What a suite comes to: each scenario that was played or left out, and one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kafkalab.phrases import counted
from kafkalab.report.comparison import overall, unchecked
from kafkalab.report.formatting import caveat
from kafkalab.run.steps.requests import FOLLOWS_A_SKIPPED_STEP
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.verdict.result import RunResult, Verdict


@dataclass(frozen=True)
class Entry:
    """One scenario, or the search. If it was not played, its result is `skipped` and gives the reason.

    `command` plays it again, and `page` is its own report.
    """

    result: RunResult
    about: str = ""
    command: str = ""
    page: Path | None = None

    @property
    def findings(self) -> list[str]:
        """The reason with its fix, and then the evidence."""
        result = self.result
        checks = [each for each in result.checks if each.ok is False or each.text in (result.reason or "")]
        lines = [result.reason, *(line for each in checks for line in (each.text, *each.evidence))]
        return list(
            dict.fromkeys(line.rstrip(".") + "." if line == result.reason else line for line in lines if line)
        )

    @property
    def left_out(self) -> dict[str, list[str]]:
        """The steps that were skipped, by their reason."""
        found: dict[str, list[str]] = {}
        for step in self.result.steps:
            if step.skipped and not step.skipped.startswith(FOLLOWS_A_SKIPPED_STEP):
                found.setdefault(step.skipped, []).append(step.step)
        return found


@dataclass(frozen=True)
class Outcome:
    folder: Path
    spec: ClusterSpec
    entries: Sequence[Entry] = ()
    seconds: float = 0
    interrupted: bool = False

    @property
    def page(self) -> Path:
        return self.folder / "index.html"

    @property
    def results(self) -> list[RunResult]:
        return [entry.result for entry in self.entries]

    @property
    def verdict(self) -> Verdict:
        """Playing nothing is no pass."""
        worst = overall(self.results)
        return "error" if worst == "skipped" else worst

    def those(self, *verdicts: Verdict) -> list[Entry]:
        return [entry for entry in self.entries if entry.result.verdict in verdicts]

    @property
    def reason(self) -> str:
        if self.verdict == "pass":
            left = (
                f"; {count} did not apply or were left out" if (count := len(self.those("skipped"))) else ""
            )
            gaps = f"; {caveat(names)}" if (names := unchecked(self.results)) else ""
            return f"Your service survived {counted(len(self.those('pass')), 'scenario')}{left}{gaps}."
        for entry in self.those(self.verdict):
            return f"{entry.result.scenario}: {(entry.result.reason or '').partition(chr(10))[0]}"
        return "No scenario was played, so nothing was proved."

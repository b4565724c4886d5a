"""What a search comes to: its runs, what they covered, and the failure if there was one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kafkalab.explore.kinds import FAMILY, Scope
from kafkalab.explore.schedule import Fault, Schedule, faults_of, steps_of, summary
from kafkalab.phrases import counted
from kafkalab.verdict.result import RunResult

Verdict = Literal["pass", "fail", "error"]


@dataclass(frozen=True)
class Run:
    """One schedule, played once. Its file in `schedules/` has the `number`."""

    schedule: Schedule
    result: RunResult
    number: int

    @property
    def summary(self) -> str:
        return summary(self.schedule)

    @property
    def made(self) -> list[Fault]:
        played = zip(steps_of(self.schedule), self.result.steps, strict=False)
        return [fault for (_, fault), step in played if fault and step.ok]

    @property
    def skipped(self) -> dict[Fault, str]:
        played = zip(steps_of(self.schedule), self.result.steps, strict=False)
        return {fault: step.skipped for (_, fault), step in played if fault and step.skipped}

    @property
    def failed(self) -> dict[str, str]:
        """The checks that failed, and their words. The first is the run's reason.

        A check of a service's progress is named after a topic or a group, which may differ in the next run.
        """
        found: dict[str, str] = {}
        for check in self.result.checks if self.result.verdict == "fail" else ():
            if check.ok is False:
                found.setdefault("recovery" if " " in check.name else check.name, check.text)
        return found

    @property
    def verdict(self) -> Verdict:
        """A step fails only if the lab was unwell before the first fault, which says nothing of the schedule."""
        return "fail" if self.failed else "pass" if self.result.passed and self.made else "error"

    @property
    def lacks_evidence(self) -> bool:
        return self.verdict == "error" and any(
            each.not_checked and not each.allowed for each in self.result.checks
        )

    @property
    def ended_the_program(self) -> bool:
        """It exited with 0 after a fault. That is no crash, but it may have given up on Kafka."""
        return bool(self.made) and any(
            each.name == "program" and each.ok is None for each in self.result.checks
        )

    @property
    def reason(self) -> str:
        if self.verdict == "pass":
            return ""
        return (self.result.reason or "None of its faults could be made.").partition("\n")[0]


@dataclass(frozen=True)
class Failure:
    """`run` is a failed run of the smallest schedule, which `scenario` holds and `command` plays.

    It failed `failures` times in `plays`. `shrinking` says why that ended.
    `first` is the schedule that the search found, and `earlier` the number of the run before it on its lab, or 0.
    """

    check: str
    run: Run
    scenario: Path
    text: str
    command: str
    first: Schedule
    earlier: int
    failures: int
    plays: int
    shrinking: Literal["finished", "out of time", "interrupted"]

    @property
    def steps(self) -> int:
        return len(steps_of(self.run.schedule))

    @property
    def steps_at_first(self) -> int:
        return len(steps_of(self.first))

    @property
    def reason(self) -> str:
        return self.run.failed[self.check]

    @property
    def account(self) -> str:
        size = counted(self.steps, "step")
        if not set(faults_of(self.run.schedule)) <= set(faults_of(self.first)):
            size += f", with other faults than the {self.steps_at_first} that first failed this check"
        elif self.steps < self.steps_at_first:
            size += f", shrunk from {self.steps_at_first}"
        repeats = (
            f"It failed {self.failures} of {self.plays} times." if self.plays > 1 else "It was played once."
        )
        cut_short = {
            "finished": "",
            "out of time": " Shrinking ran out of time (--shrink-for), so fewer steps may do.",
            "interrupted": " Shrinking was interrupted, so fewer steps may do.",
        }
        early = "" if self.run.result.steps else " It failed before its first step, so no step is the cause."
        if early and self.earlier:
            early += (
                f" Run {self.earlier} may have left something in your service's topics or files. If so, the"
                f" saved file passes on a new lab: look at schedules/run-{self.earlier}.yaml instead."
            )
        return f"{size}. {repeats}{early}{cut_short[self.shrinking]}"


@dataclass(frozen=True)
class Coverage:
    """One kind of fault, in the runs that had a verdict. `why_not` is set if none was made."""

    kind: str
    family: str
    made: int
    skipped: int
    targets: tuple[str, ...]
    why_not: str | None


@dataclass(frozen=True)
class Exploration:
    """`runs` and `seconds` leave out the shrinking. `cut_short` says why the search ended before its limit."""

    seed: int
    scope: Scope
    folder: Path
    runs: Sequence[Run]
    seconds: float
    failure: Failure | None = None
    cut_short: str | None = None
    interrupted: bool = False

    @property
    def page(self) -> Path:
        return self.folder / "index.html"

    @property
    def verdict(self) -> Verdict:
        if self.failure:
            return "fail"
        too_few = not self.runs or 2 * self.count("error") > len(self.runs)
        ended = any(run.ended_the_program or run.lacks_evidence for run in self.runs)
        return "error" if self.cut_short or too_few or ended else "pass"

    @property
    def reason(self) -> str:
        if self.failure:
            return self.failure.reason
        if self.verdict == "pass":
            return f"No failure was found in {counted(self.count('pass'), 'run')}."
        for run in self.runs:
            if run.ended_the_program:
                return (
                    f"Your program exited with 0 in run {run.number} ({run.summary}). It may have given up on Kafka, so"
                    f" the search has no verdict. To see it again, play schedules/run-{run.number}.yaml with chaos."
                )
        for run in self.runs:
            if run.lacks_evidence:
                return f"Run {run.number} ({run.summary}) lacked evidence, so the search has no verdict. {run.reason}"
        reasons = Counter(run.reason for run in self.runs if run.verdict == "error")
        commonest = "".join(f" The commonest reason: {reason}" for reason, _ in reasons.most_common(1))
        return (self.cut_short or "Most runs had no verdict.") + commonest

    def count(self, verdict: Verdict) -> int:
        return sum(run.verdict == verdict for run in self.runs)

    @property
    def tally(self) -> str:
        words: dict[Verdict, str] = {"pass": "passed", "fail": "failed", "error": "with no verdict"}
        counts = [f"{self.count(verdict):,} {word}" for verdict, word in words.items() if self.count(verdict)]
        return f"{counted(len(self.runs), 'run')} in {clock(self.seconds)}" + (
            f": {', '.join(counts)}" if counts else ""
        )

    @property
    def faults(self) -> int:
        return sum(len(run.made) for run in self._judged)

    @property
    def faults_per_minute(self) -> float:
        return round(60 * self.faults / self.seconds, 1) if self.seconds else 0

    @property
    def coverage(self) -> list[Coverage]:
        made = [fault for run in self._judged for fault in run.made]
        skipped = [pair for run in self._judged for pair in run.skipped.items()]
        found = []
        for kind, family in FAMILY.items():
            own = [fault for fault in made if fault.kind == kind]
            reasons = [reason for fault, reason in skipped if fault.kind == kind]
            targets = Counter(str(word) for fault in own for word in dict.fromkeys(fault.target))
            unmade = f"it was skipped: {reasons[-1]}" if reasons else "no run that had a verdict drew it"
            why_not = None if own else self.scope.left_out.get(kind, unmade)
            hit = tuple(word for word, _ in targets.most_common())
            found.append(Coverage(kind, family, len(own), len(reasons), hit, why_not))
        return found

    @property
    def not_tried(self) -> dict[str, list[str]]:
        """The kinds, by reason."""
        found: dict[str, list[str]] = {}
        for each in self.coverage:
            if each.why_not:
                found.setdefault(each.why_not, []).append(each.kind)
        return found

    @property
    def not_checked(self) -> Counter[str]:
        """What runs left unchecked, such as "loss", and how many did. Skipped steps are in `coverage`."""
        return Counter(
            check.not_checked for run in self._judged for check in run.result.checks if check.not_checked
        )

    @property
    def _judged(self) -> list[Run]:
        return [run for run in self.runs if run.verdict != "error"]


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"

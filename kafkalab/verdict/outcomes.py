"""What the checks found, against the scenario's `outcome`."""

from collections.abc import Mapping

from kafkalab.history.events import Phase, Start, StepDone, Trouble
from kafkalab.history.loading import History
from kafkalab.scenario.resolved import OUTCOMES, TRANSACTION_OUTCOMES, Amount, Scenario
from kafkalab.verdict.explanations.workload import Finding
from kafkalab.verdict.recovery import given_up
from kafkalab.verdict.result import Check


def expected(start: Start) -> dict[str, Amount]:
    """Every outcome that is judged. One that the history leaves out has its default, unless it is newer than format 1.

    A run that does not name a newer check never gathered the evidence for it.
    """
    amounts = Scenario("", None, "", (), producer=start.producer, outcome=start.outcome).expected()
    for name in ("skipped", *TRANSACTION_OUTCOMES):
        if name not in start.outcome:
            amounts.pop(name, None)
    # No order is promised without idempotence. A demand for disorder stays, and ends as "cannot tell".
    if not start.producer.idempotent and amounts["reordered"] in ("none", "any"):
        del amounts["reordered"]
    return amounts


def compare(history: History, found: Mapping[str, Finding]) -> tuple[Check, ...]:
    amounts = expected(history.start)
    checks = []
    for name in OUTCOMES:
        if name in amounts:
            ok, remark = _meets(history, found[name], amounts[name])
            checks.append(Check(name, ok, f"{found[name].text}{remark}.", found[name].evidence))
    return tuple(checks)


def _meets(history: History, finding: Finding, amount: Amount) -> tuple[bool | None, str]:
    if finding.count is None:
        return None, ""
    if amount == "any":
        return True, ", which the scenario allows" if finding.count else ""
    if amount == "none":
        return (False, ", but the scenario expects none") if finding.count else (True, "")
    if not finding.count and not _played_through(history):
        return None, f", but the steps that should cause {amount} did not finish"
    if amount == "some":
        return (
            (True, ", as the scenario expects")
            if finding.count
            else (False, ", but the scenario expects some")
        )
    assert finding.everything, "a check that counts must say what `all` means"
    everything, which = finding.everything()
    if not everything:
        return False, f", but the scenario expects that of every {which}, and there was none"
    if spared := len(set(everything).difference(finding.subjects)):
        return False, (
            f", but the scenario expects that of every {which}, "
            f"and it is not so for {spared:,} of {len(everything):,}"
        )
    return True, f", including every {which}, as the scenario expects"


def _played_through(history: History) -> bool:
    """Whether every step ran and went well, so that what the scenario provokes had its chance."""
    if not all(step.ok for step in history.of(StepDone)):
        return False
    healing = next((event.t for event in history.of(Phase) if event.phase == "healing"), None)
    troubles = [*given_up(history), *(event.t for event in history.of(Trouble))]
    return healing is not None and not any(t <= healing for t in troubles)

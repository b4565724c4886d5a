"""From a history to a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from kafkalab.history.events import Focus, Note, StepDone, Transaction
from kafkalab.history.loading import History
from kafkalab.phrases import one_line
from kafkalab.scenario.resolved import OUTCOMES
from kafkalab.verdict import outcomes
from kafkalab.verdict.diverged import diverged
from kafkalab.verdict.doubts import doubts, unreadable
from kafkalab.verdict.evidence_text import sentences, were
from kafkalab.verdict.explanations.proof import proof
from kafkalab.verdict.explanations.workload import OwnRecords
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.moments import Moments
from kafkalab.verdict.result import Check, Records, RunResult, StepResult, Transactions, Verdict
from kafkalab.verdict.service import judge_service
from kafkalab.verdict.slowness import too_slow
from kafkalab.verdict.tally import examine, tally
from kafkalab.verdict.timing import failovers, write_stall
from kafkalab.verdict.witnesses.workload import workload_flow


def judge(history: History) -> RunResult:
    """`fail` if a step or check failed, whatever followed; else `error` on any doubt or gap; else `pass`."""
    start, service = history.start, judge_service(history)
    ledger = Ledger(workload_flow(history))
    found = examine(ledger)
    records = OwnRecords(history, ledger, found)
    findings = {name: diverged(history) if name == "diverged" else records.finding(name) for name in OUTCOMES}
    own, amounts = outcomes.compare(history, findings), outcomes.expected(start)
    notes = [
        Check(
            f"step {place}",
            None,
            f'The step "{step.text}" was skipped: {step.skipped}.',
            yours=bool(start.client),
        )
        for place, step in enumerate(history.of(StepDone), 1)
        if step.ok is None
    ]
    if aged := int((ledger.aged_out & ledger.promised).sum()):
        text = f"{were(aged, 'acknowledged record')} deleted by retention before the final read."
        notes.append(Check("aged_out", None, text))
    binding = [*(check for check in own if amounts[check.name] != "any"), *service.checks]
    verdict, reason = _decide(history, ledger, [c for c in binding if not (c.note or c.allowed)])
    told = Counter(transaction.outcome for transaction in history.of(Transaction))
    transactions = Transactions(told["committed"], told["aborted"], told["unknown"], findings["torn"].count)
    result = RunResult(
        scenario=start.scenario,
        variant=start.variant,
        verdict=verdict,
        reason=reason,
        folder=history.folder,
        topic=next((focus.topic for focus in reversed(history.of(Focus))), start.topic),
        lab=start.lab,
        spec=start.spec,
        steps=tuple(map(step_result, history.of(StepDone))),
        records=Records(
            acknowledged=len(history.writes.times("acknowledged")),
            refused=len(history.writes.times("refused")),
            unknown=len(history.writes.times("unknown")),
            lost=findings["lost"].count,
            duplicated=findings["duplicated"].count,
        ),
        checks=(*service.checks, *own, *(replace(check, note=True) for check in notes)),
        losses=records.losses,
        client=service.records,
        failovers=failovers(history),
        write_stall=write_stall(history),
        seconds=history.duration,
        complete=history.complete,
        notes=tuple(one_line(note.text) for note in history.of(Note)),
        warnings=service.warnings,
        clients=service.clients,
        pipeline=service.pipeline,
        system=service.system,
        transactions=transactions if start.producer.transactional else None,
        tallies=(
            *([tally(history, ledger, found)] if Moments.of(history).read is not None else []),
            *service.tallies,
        ),
        version=start.version,
    )
    return replace(result, proved=proof(history, result)) if result.passed else result


def step_result(step: StepDone) -> StepResult:
    return StepResult(
        step=step.text,
        verb=step.verb,
        ok=step.ok,
        at=step.t,
        seconds=round(step.t - step.began, 4),
        leader=step.leader,
        isr=step.isr,
        writes=step.writes,
        why=step.why,
        problem=step.problem,
        cause=step.cause,
        skipped=step.skipped,
    )


def _decide(history: History, ledger: Ledger, checks: Sequence[Check]) -> tuple[Verdict, str | None]:
    """`checks` holds those that the verdict depends on."""
    for doubt in unreadable(history):
        return "error", sentences(doubt)
    failed = [(step, _excuse(history, step)) for step in history.of(StepDone) if step.ok is False]
    for step, excuse in failed:
        if not excuse:
            problem = f": {step.problem}" if step.problem else ""
            return "fail", sentences(f'The step "{step.text}" failed{problem}', step.cause)
    for check in checks:
        if check.ok is False:
            return "fail", sentences(check.text)
    excuses = (excuse for _, excuse in failed if excuse)
    untested = (check.text for check in checks if check.yours and check.ok is None and not check.not_checked)
    unsure = (check.text for check in checks if check.ok is None and not check.not_checked)
    for doubt in chain(excuses, doubts(history, ledger, untested), unsure):
        return "error", sentences(doubt)
    if gaps := [check.text for check in checks if check.not_checked]:
        return "error", sentences(*gaps)
    return "pass", None


def _excuse(history: History, step: StepDone) -> str | None:
    """Why this failed step says nothing of the cluster, if that is so."""
    if evidence := too_slow(history, step):
        return (
            f'This machine was too slow: {evidence}. So it proves nothing that the step "{step.text}" failed'
        )
    return f'The step "{step.text}" could not be judged: {step.problem}' if step.blind else None

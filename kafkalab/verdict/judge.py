"""From a history to a verdict."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from kafkalab.history.events import Focus, Note, StepDone
from kafkalab.history.loading import History
from kafkalab.verdict import outcomes
from kafkalab.verdict.checks.lost import aged_out, losses
from kafkalab.verdict.doubts import doubts, unreadable
from kafkalab.verdict.evidence_text import sentences
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import Check, Records, RunResult, StepResult, Transactions, Verdict
from kafkalab.verdict.service.findings import judge_service
from kafkalab.verdict.skipped_steps import skipped_steps
from kafkalab.verdict.slowness import too_slow
from kafkalab.verdict.timing import failovers, write_stall


def judge(history: History) -> RunResult:
    """`fail` if a step or check failed, whatever followed; else `error` on any doubt; else `pass`."""
    start, ledger = history.start, Ledger(history)
    gone = losses(ledger)
    found = outcomes.findings(ledger, gone)
    own = outcomes.compare(ledger, found)
    client = judge_service(history)
    amounts = outcomes.expected(start)
    binding = [
        *(check for check in own if amounts[check.name] != "any"),
        *(check for check in client.checks if not check.not_checked),
    ]
    verdict, reason = _decide(ledger, binding)
    ended = Counter(write.outcome for write in history.writes)
    told = Counter(transaction.outcome for transaction in ledger.transactions)
    transactions = Transactions(told["committed"], told["aborted"], told["unknown"], found["torn"].count)
    return RunResult(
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
            acknowledged=ended["acknowledged"],
            refused=ended["refused"],
            unknown=ended["unknown"],
            lost=found["lost"].count,
            duplicated=found["duplicated"].count,
        ),
        checks=(*skipped_steps(ledger), *client.checks, *own, *aged_out(ledger)),
        losses=gone,
        client=client.records,
        failovers=failovers(history),
        write_stall=write_stall(ledger),
        seconds=history.duration,
        complete=history.complete,
        notes=(*(note.text for note in history.of(Note)), *client.notes),
        warnings=client.warnings,
        clients=client.clients,
        pipeline=client.pipeline,
        transactions=transactions if start.producer.transactional else None,
    )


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


def _decide(ledger: Ledger, checks: Sequence[Check]) -> tuple[Verdict, str | None]:
    """`checks` holds those that the verdict depends on."""
    for doubt in unreadable(ledger.history):
        return "error", sentences(doubt)
    failed = [
        (step, _excuse(ledger.history, step)) for step in ledger.history.of(StepDone) if step.ok is False
    ]
    for step, excuse in failed:
        if not excuse:
            problem = f": {step.problem}" if step.problem else ""
            return "fail", sentences(f'The step "{step.text}" failed{problem}', step.cause)
    for check in checks:
        if check.ok is False:
            return "fail", sentences(check.text)
    excuses = (excuse for _, excuse in failed if excuse)
    for doubt in chain(excuses, doubts(ledger), (check.text for check in checks if check.ok is None)):
        return "error", sentences(doubt)
    return "pass", None


def _excuse(history: History, step: StepDone) -> str | None:
    """Why this failed step says nothing of the cluster, if that is so."""
    if evidence := too_slow(history, step):
        return (
            f'This machine was too slow: {evidence}. So it proves nothing that the step "{step.text}" failed'
        )
    return f'The step "{step.text}" could not be judged: {step.problem}' if step.blind else None

"""Nothing passes by default: the reasons why a run in which nothing failed may still have proved nothing."""

from collections.abc import Iterable, Iterator

from kafkalab.history.events import Fault, Severed, StepDone, Trouble
from kafkalab.history.loading import History
from kafkalab.phrases import listed
from kafkalab.scenario.resolved import OUTCOMES
from kafkalab.verdict.evidence_text import numbered, quoted
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.moments import Moments

NO_FAULT_HIT = "No fault hit"
# These steps only look, write or let time pass.
_HARMLESS = ("expect", "wait", "write", "await", "heal")


def unreadable(history: History) -> Iterator[str]:
    """What a later release recorded, or what the lab missed, may decide the run either way."""
    yield from (
        f"kafkalab lost touch with the cluster, so it cannot judge: {each.text}"
        for each in history.of(Severed)
    )
    unknown = {
        "events of the kind": history.unknown_kinds,
        "a check named": [name for name in history.start.outcome if name not in OUTCOMES],
    }
    for what, names in unknown.items():
        if names:
            yield f"This history has {what} {listed(map(quoted, names))}, which this kafkalab does not know: upgrade it"


def doubts(history: History, ledger: Ledger, of_service: Iterable[str]) -> Iterator[str]:
    """A cause comes before its effects, so the first is the one to tell. The `ledger` is of the lab's own records."""
    moments, steps = Moments.of(history), history.of(StepDone)
    yield from (event.text or "The run could not go on" for event in history.of(Trouble))
    yield from of_service
    if not history.complete:
        yield "The history is incomplete: the run was cut off before it recorded its end, or a line is missing"
    if not any(step.verb == "expect" and step.ok is not None for step in steps):
        yield "No expect step ran, so nothing was proved"
    if moments.healing is None:
        yield "The run did not reach the end of its steps"
    elif moments.recovered is None:
        yield "The cluster was not seen to recover, so its records could not be judged"
    elif moments.read is None:
        yield "The final read did not reach the end of the topic, so its records could not be judged"
    else:
        yield from _missing_traffic(history, moments.fault, moments.healing, moments.recovered)
    if unwritten := ledger.ids[(ledger.copies > 0) & (ledger.count(ledger.claim_ids) == 0)].tolist():
        yield f"The history is not whole: {numbered('record', unwritten)} came from no recorded write"
    if moments.fault is None and (skipped := [step for step in steps if step.ok is None]):
        yield f'{NO_FAULT_HIT}, so nothing was proved. The step "{skipped[0].text}" was skipped: {skipped[0].skipped}'
    elif not history.of(Fault) and all(step.verb in _HARMLESS for step in steps):
        yield "No step made a fault or changed anything, so nothing was proved. Add one, such as kill: leader"


def _missing_traffic(
    history: History, fault: float | None, healing: float, recovered: float
) -> Iterator[str]:
    writes = history.writes
    answered, sent = writes.times("acknowledged"), writes.times(of="sent")
    if fault is None:
        if not (answered < healing).any():
            yield "No record was acknowledged while the steps ran, so nothing was proved"
    elif not (answered < fault).any():
        yield "No record was acknowledged before the first fault, so there was nothing to lose"
    elif not ((fault <= sent) & (sent < healing)).any():
        yield "No write was attempted between the first fault and the healing, so nothing was proved"
    if not (writes.times("acknowledged", "sent") >= recovered).any():
        yield "No record was sent and acknowledged after recovery, so the cluster was not shown to work again"

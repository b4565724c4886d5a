"""Nothing passes by default: the reasons why a run in which nothing failed may still have proved nothing."""

from collections.abc import Iterator

from kafkalab.history.events import ClientCheck, StepDone, Trouble
from kafkalab.history.loading import History
from kafkalab.phrases import listed
from kafkalab.scenario.resolved import OUTCOMES
from kafkalab.verdict.evidence_text import numbered, quoted
from kafkalab.verdict.ledger import Ledger


def unreadable(history: History) -> Iterator[str]:
    """What a later release recorded may decide the run either way."""
    unknown = {
        "events of the kind": history.unknown_kinds,
        "a check named": [name for name in history.start.outcome if name not in OUTCOMES],
    }
    for what, names in unknown.items():
        if names:
            yield f"This history has {what} {listed(map(quoted, names))}, which this kafkalab does not know: upgrade it"


def doubts(ledger: Ledger) -> Iterator[str]:
    """A cause comes before its effects, so the first is the one to tell."""
    history, moments = ledger.history, ledger.moments
    for event in history.events:
        if isinstance(event, Trouble) or (isinstance(event, ClientCheck) and event.status == "untested"):
            yield event.text or "The run could not go on"
    if not history.complete:
        yield "The history is incomplete: the run was cut off before it recorded its end"
    if not any(step.verb == "expect" and step.ok is not None for step in history.of(StepDone)):
        yield "No expect step ran, so nothing was proved"
    if moments.healing is None:
        yield "The run did not reach the end of its steps"
    elif moments.recovered is None:
        yield "The cluster was not seen to recover, so its records could not be judged"
    elif moments.read is None:
        yield "The final read did not reach the end of the topic, so its records could not be judged"
    else:
        yield from _missing_traffic(ledger, moments.healing, moments.recovered)
    unwritten = dict(ledger.copies)
    for write in history.writes:
        unwritten.pop(write.id, None)
    if unwritten:
        yield f"The history is not whole: {numbered('record', unwritten)} came from no recorded write"


def _missing_traffic(ledger: Ledger, healing: float, recovered: float) -> Iterator[str]:
    fault = ledger.moments.fault
    if fault is None:
        if not any(write.t < healing for write in ledger.writes("acknowledged")):
            yield "No record was acknowledged while the steps ran, so nothing was proved"
    elif not any(write.t < fault for write in ledger.writes("acknowledged")):
        yield "No record was acknowledged before the first fault, so there was nothing to lose"
    elif not any(fault <= write.sent < healing for write in ledger.history.writes):
        yield "No write was attempted between the first fault and the healing, so nothing was proved"
    if not any(write.sent >= recovered for write in ledger.writes("acknowledged")):
        yield "No record was sent and acknowledged after recovery, so the cluster was not shown to work again"

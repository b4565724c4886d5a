"""A step that was skipped shows nothing, and that stands beside the verdict."""

from collections.abc import Iterator

from kafkalab.history.events import StepDone
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import Check


def skipped_steps(ledger: Ledger) -> Iterator[Check]:
    yours = ledger.history.start.client is not None
    skipped = [(place, step) for place, step in enumerate(ledger.history.of(StepDone), 1) if step.ok is None]
    if skipped and ledger.moments.fault is None:
        text = "Every fault was skipped, so this run shows nothing about faults."
        yield Check("faults", None, text, not_checked="recovery from any fault", yours=yours)
    for place, step in skipped:
        text = f'The step "{step.text}" was not checked: {step.skipped}.'
        yield Check(f"step {place}", None, text, not_checked=f'"{step.text}"', yours=yours)

"""What the user's own `verify` command made of a system's results."""

from collections.abc import Iterator

from kafkalab.history.loading import History
from kafkalab.history.service_events import Verified
from kafkalab.phrases import counted
from kafkalab.verdict.evidence_text import sentences
from kafkalab.verdict.moments import Moments
from kafkalab.verdict.result import Check


def verifications(history: History) -> Iterator[Check]:
    """One that fails before any fault may be wrong itself, so it gives no verdict."""
    first_fault = Moments.of(history).fault
    for each in history.of(Verified):
        inputs = counted(each.accepted, "accepted input") + (
            f" and {each.unknown:,} unknown" * bool(each.unknown)
        )
        if each.outcome == "fooled":
            text = (
                "verify also passed with an id that was never sent, so it proves nothing. Have it exit with an error "
                "when an id in the file {accepted} has left no result."
            )
            yield Check("verify", None, text)
        elif each.outcome == "silent":
            yield Check(
                "verify", None, sentences(f"verify gave no answer, so nothing was proved: {each.said}")
            )
        elif each.outcome == "failed" and (first_fault is None or each.t < first_fault):
            text = f"verify failed for {inputs} before any fault, so nothing was proved: {each.said}"
            yield Check("verify", None, sentences(text))
        elif each.outcome == "failed":
            when = f'after the fault "{each.fault}"' if each.fault else "once the system had drained"
            yield Check("verify", False, sentences(f"verify failed for {inputs} {when}, with {each.said}"))
        elif each.final:
            yield Check("verify", True, f"verify passed {inputs}, and failed an id that was never sent.")

"""A client is exposed to KAFKA-17754 when Kafka accepts its late EndTxn while a later transaction of its is open.

Up to version 4 that request does not say which transaction it means, so it ends whichever is open. From version 5
the producer's epoch rises with each transaction (KIP-890), and the late request is fenced.
"""

from collections.abc import Iterator

from kafkalab.history.events import Fault, RequestHit
from kafkalab.history.loading import History
from kafkalab.history.wire_events import ClientSeen, LateEnd
from kafkalab.verdict.evidence_text import quoted
from kafkalab.verdict.libraries import library_of
from kafkalab.verdict.result import Check

_NAME = "late_commit"
_FENCED = ("PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH", "INVALID_PRODUCER_ID_MAPPING")
_FIX = (
    "Use Kafka 4 with a client that has its new transaction protocol (KIP-890), such as Java 4 or franz-go. "
    "Until then, replace the producer after any commit or abort that timed out or had to be sent again"
)


def late_ends(history: History) -> Iterator[Check]:
    """Only a scenario that placed its release with `at` set out to show this, and has no verdict without it."""
    clients = {seen.client: seen for seen in history.of(ClientSeen)}
    placed = any(hit.action in ("at", "at_answer") for hit in history.of(RequestHit))
    answers = history.of(LateEnd)
    for late in answers:
        library = library_of(clients[late.client]).name
        request = f"a late EndTxn from {library} (transactional id {quoted(late.transactional_id)})"
        if late.error in _FENCED:
            yield Check(
                _NAME, True, f"Kafka fenced {request} with {late.error}, so it ended no later transaction."
            )
        elif late.inside and not late.error:
            text = (
                f"Your service is exposed to KAFKA-17754: Kafka accepted {request} while that producer's next "
                f"transaction was open, and so ended the wrong one. That can commit or abort half a transaction "
                f"with no error. {_FIX}."
            )
            yield Check(_NAME, False, text)
        else:
            met = (
                f"refused {request} with {late.error}"
                if late.error
                else f"accepted {request} outside any later transaction"
            )
            text = f"Kafka {met}, which does not show whether that client is exposed to KAFKA-17754."
            yield Check(_NAME, None, text, note=not placed)
    if sum(fault.action == "release" and fault.request == "EndTxn" for fault in history.of(Fault)) > len(
        answers
    ):
        text = "No answer to a late EndTxn was seen, so it is not known whether its client is exposed to KAFKA-17754."
        yield Check(_NAME, None, text, note=not placed)

"""The errors that Kafka last gave the user's clients. They often say why a service stalled or crashed."""

from collections import defaultdict

from kafkalab.history.loading import History
from kafkalab.history.wire_events import ClientSeen, Refused
from kafkalab.phrases import counted
from kafkalab.verdict.evidence_text import capped, during
from kafkalab.verdict.wire.libraries import library_of


def last_errors(history: History, until: float) -> tuple[str, ...]:
    """A line for each client, request and error, the most recent first."""
    names = {seen.client: library_of(seen).name for seen in history.of(ClientSeen)}
    sorts = defaultdict(list)
    for refused in reversed(history.of(Refused)):
        if refused.t <= until:
            sorts[names.get(refused.client, "a client"), refused.request, refused.error].append(refused)

    def line(sort: tuple[str, str, str]) -> str:
        (name, request, error), events = sort, sorts[sort]
        requests = counted(sum(each.count for each in events), f"{request} request")
        return f"Kafka answered {requests} of {name} with {error} {during([each.t for each in events])}"

    return capped(list(sorts), line, "error")

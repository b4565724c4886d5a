"""What the lab did to single requests, as sentences of the story."""

from collections.abc import Iterator

from kafkalab.history.events import Fault, RequestHit
from kafkalab.history.loading import History
from kafkalab.phrases import counted
from kafkalab.report.formatting import moment


def request_fault(fault: Fault, history: History) -> str:
    own = [hit for hit in history.of(RequestHit) if hit.rule == fault.rule]
    hits = [hit for hit in own if hit.stage == "hit"]
    words = (fault.verb.done or '{requests} got the fault "{action}"').format(
        requests=f"{counted(len(hits), f'{fault.request} request')} {_of(history)}",
        request=fault.request,
        was="was" if len(hits) == 1 else "were",
        error=next((hit.error for hit in hits), None),
        action=fault.action,
    )
    last = moment(max([fault.t, *(hit.t for hit in hits)]))
    when = f"at {last}" if last == moment(fault.t) else f"from {moment(fault.t)} to {last}"
    sentence = f"{words[0].upper()}{words[1:]} {when}"
    if fault.action != "release":
        return f"{sentence}."
    answer = next((hit for hit in own if hit.stage == "answered"), None)
    if answer is None:
        return f"{sentence}; no answer came."
    verdict = f"refused it with {answer.error}" if answer.error else "accepted it"
    return f"{sentence}; {history.broker_name(answer.broker)} {verdict}."


def kept_waiting(history: History) -> Iterator[tuple[float, str]]:
    for hit in history.of(RequestHit):
        if hit.action in ("at", "at_answer"):
            request = f"one {hit.request} request {_of(history)} to {history.broker_name(hit.broker)}"
            request = request if hit.action == "at" else f"the answer to {request}"
            yield hit.t, f"At {moment(hit.t)} {request} was made to wait for the next action."


def _of(history: History) -> str:
    return "of your service" if history.start.client else "of the lab's workload"

"""What `writes` can expect: a state, or an error that a broker can put in its answer to a Produce."""

import re

from kafkalab.errors import Problem
from kafkalab.expectations.expectation import Result, Tried
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import Form, mistake, nearest, text_of
from kafkalab.yaml_input import Value, quote

STATES = ("accepted", "stalled", "blocked")

# The protocol's name, and what the Java client or librdkafka calls it where that differs.
PRODUCE_ERRORS = {
    "NOT_ENOUGH_REPLICAS": (),
    "NOT_ENOUGH_REPLICAS_AFTER_APPEND": (),
    "NOT_LEADER_OR_FOLLOWER": ("NOT_LEADER_FOR_PARTITION",),
    "LEADER_NOT_AVAILABLE": (),
    "REPLICA_NOT_AVAILABLE": (),
    "REQUEST_TIMED_OUT": ("TimeoutException",),
    "UNKNOWN_TOPIC_OR_PARTITION": ("UNKNOWN_TOPIC_OR_PART",),
    "UNKNOWN_TOPIC_ID": (),
    "KAFKA_STORAGE_ERROR": (),
    "MESSAGE_TOO_LARGE": ("RecordTooLargeException", "MSG_SIZE_TOO_LARGE"),
    "RECORD_LIST_TOO_LARGE": ("RecordBatchTooLargeException",),
    "CORRUPT_MESSAGE": ("CorruptRecordException",),
    "INVALID_RECORD": (),
    "INVALID_TIMESTAMP": (),
    "INVALID_TOPIC_EXCEPTION": (),
    "INVALID_REQUIRED_ACKS": (),
    "UNSUPPORTED_COMPRESSION_TYPE": (),
    "UNSUPPORTED_FOR_MESSAGE_FORMAT": (),
    "TOPIC_AUTHORIZATION_FAILED": ("TopicAuthorizationException",),
    "UNKNOWN_SERVER_ERROR": (),
}


def _letters(name: str) -> str:
    return re.sub(r"(exception|error)$", "", re.sub(r"[\s_-]", "", name.rpartition(".")[2].lower()))


_KNOWN = {state: state for state in STATES} | {
    _letters(spelling): name for name, others in PRODUCE_ERRORS.items() for spelling in (name, *others)
}


def _writes(value: Value, problems: list[Problem]) -> str:
    choices = f"choose from: {', '.join(STATES)}, or an error like NOT_ENOUGH_REPLICAS"
    text = text_of(value, "what happens to writes", choices)
    if _letters(text) in _KNOWN:
        return _KNOWN[_letters(text)]
    near = nearest(_letters(text), _KNOWN)
    fix = f'did you mean "{_KNOWN[near]}"?' if near else choices
    raise mistake(value, f"{quote(text)} is not something that Kafka answers to a write", fix)


def _pattern() -> str:
    """JSON Schema has no flag for ignoring case, so each word is spelled in its three usual ways."""
    names = [*STATES, *PRODUCE_ERRORS, *(other for others in PRODUCE_ERRORS.values() for other in others)]
    spelled = []
    for name in names:
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
        words = [word for word in words if word.lower() not in ("error", "exception")]
        spelled.append("[ _-]?".join(f"({w.upper()}|{w.title()}|{w.lower()})" for w in words))
    return rf"^([a-z]+\.)*({'|'.join(spelled)})[ _-]?([Ee]xception|EXCEPTION|[Ee]rror|ERROR)?$"


_FORM = Form(
    _writes, {"anyOf": [{"enum": [*STATES, *PRODUCE_ERRORS]}, {"type": "string", "pattern": _pattern()}]}
)


class Writes(Tried):
    name, outages = "writes", ("stalled", "blocked")
    syntax = Syntax("what a write meets: accepted, stalled, blocked or a Kafka error's name", _FORM, "state")

    def met_by(self, result: Result) -> bool:
        return result.word != "accepted" if self.state == "blocked" else super().met_by(result)

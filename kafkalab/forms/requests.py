"""How Kafka's requests and errors are named in a step. The Python API refuses the same slips in the same words."""

import re
from collections.abc import Callable, Iterable

from kafkalab.errors import Problem
from kafkalab.forms.values import Form, Schema, mistake, nearest, text_of, whole
from kafkalab.spec.error_names import ERRORS
from kafkalab.spec.request_names import REFUSABLE, REQUESTS
from kafkalab.yaml_input import Value, quote

# What is wrong, and the fix.
Complaint = tuple[str, str]

TIMES = whole(1, 10_000)
# Every action can name a request, so the schema lists them once.
DEFINITIONS: Schema = {"request": {"enum": list(REQUESTS)}}


def unknown_request(text: str) -> Complaint | None:
    if text in REQUESTS:
        return None
    fix = _meant(text, REQUESTS) or "use Kafka's name, like Produce, Fetch or OffsetCommit"
    return f"unknown request {quote(text)}", fix


def unrefusable(text: str) -> Complaint | None:
    if text in REQUESTS and text not in REFUSABLE:
        return f"kafkalab cannot write a refusal of {text}", "drop_answer and hold work on any request"
    return unknown_request(text)


def unknown_error(text: str) -> Complaint | None:
    if text in ERRORS:
        return None
    by_code = next((f'did you mean "{name}"?' for name, code in ERRORS.items() if str(code) == text), None)
    fix = by_code or _meant(text, ERRORS) or "use Kafka's name, like NOT_LEADER_OR_FOLLOWER"
    return f"unknown error {quote(text)}", fix


def _meant(text: str, names: Iterable[str]) -> str | None:
    """Logs and libraries spell one name as OffsetCommit, OFFSET_COMMIT and OffsetCommitRequest."""
    known = {_letters(name): name for name in names}
    bare = re.sub("(request|response|exception|error)$", "", whole_word := _letters(text))
    near = whole_word if whole_word in known else nearest(bare, known)
    return f'did you mean "{known[near]}"?' if near else None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _named(wanted: str, example: str, check: Callable[[str], Complaint | None], schema: Schema) -> Form:
    def read(value: Value, problems: list[Problem]) -> str:
        text = text_of(value, wanted, f"write one, like {example}")
        if complaint := check(text):
            raise mistake(value, *complaint)
        return text

    return Form(read, schema)


REQUEST = _named("a request's name", "Produce", unknown_request, {"$ref": "#/$defs/request"})
REFUSABLE_REQUEST = _named("a request's name", "Produce", unrefusable, {"enum": list(REFUSABLE)})
ERROR = _named("an error's name", "NOT_LEADER_OR_FOLLOWER", unknown_error, {"enum": list(ERRORS)})

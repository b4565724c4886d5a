"""The format as JSON Schema, for editors. It knows each value's shape, and nothing of names or pins."""

from kafkalab.forms.requests import DEFINITIONS
from kafkalab.forms.values import Schema
from kafkalab.scenario.loading import FILE
from kafkalab.scenario.steps import KINDS, Step


def json_schema() -> Schema:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kafkalab scenario",
        **FILE.schema,
        "$defs": {"step": {"anyOf": list(map(_step, KINDS))}, **DEFINITIONS},
    }


def _step(kind: type[Step]) -> Schema:
    spellings = sorted({kind.verb, kind.verb.replace("_", "-")})
    return kind.written_as().schema | {"anyOf": [{"required": [verb]} for verb in spellings]}

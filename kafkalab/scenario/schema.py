"""The format as JSON Schema, for editors. It knows each value's shape, and nothing of names or pins."""

from kafkalab.forms.values import Schema
from kafkalab.scenario.loading import FILE
from kafkalab.scenario.step_forms import SYNTAX


def json_schema() -> Schema:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kafkalab scenario",
        **FILE.schema,
        "$defs": {"step": {"anyOf": [syntax.schema for syntax in SYNTAX.values()]}},
    }

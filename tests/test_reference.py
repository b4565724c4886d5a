"""The generated pages of the manual say what the code says now."""

import runpy

import pytest

from kafkalab.scenario.schema import json_schema as scenario_schema
from kafkalab.system.file import json_schema as system_schema
from tests.driving import ROOT


@pytest.fixture(scope="module")
def pages():
    return runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()


def keys(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        yield from keys(inner)


@pytest.mark.parametrize("name", ["flags.md", "keys.md"])
def test_the_page_is_up_to_date(pages, name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == pages[name], "run: python docs/generate.py"


@pytest.mark.parametrize("schema", [scenario_schema, system_schema])
def test_no_key_of_a_schema_is_left_out(pages, schema):
    text = pages["keys.md"].replace("-", "_")
    named = {key.replace("-", "_") for key in keys(schema())}
    assert {key for key in named if f"`{key}`" not in text and f"{{{key}:" not in text} == set()

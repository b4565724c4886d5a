"""What version 0.1.0 offered and stored still works. It wrote the files in released/: never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from kafkalab.lab.state import LabState, Store
from tests.golden.commands import flags, key_paths, printed

RELEASED = Path(__file__).parent / "released"


def listed(file):
    lines = (RELEASED / file).read_text(encoding="utf-8").splitlines()
    return {name: set(words.split()) for name, _, words in (line.partition(":") for line in lines)}


def test_every_released_flag_exists():
    today = flags()
    for command, released in listed("flags.txt").items():
        assert released <= set(today[command.removeprefix("kafkalab").strip()]), command


@pytest.mark.parametrize("name", listed("keys.txt"))
def test_every_released_json_key_exists(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert listed("keys.txt")[name] - key_paths(json.loads(printed(name, tmp_path))) == set()


def without_new_fields(today, released):
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: without_new_fields(today[key], released[key]) for key in today if key in released}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(without_new_fields, today, released))
    return today


@pytest.mark.parametrize("runtime", ["local", "docker", "attached"])
def test_a_released_lab_loads_with_every_value(runtime, tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path))
    shutil.copytree(RELEASED / "labs", tmp_path / "labs")
    released = json.loads((RELEASED / "labs" / runtime / "lab.json").read_bytes())

    today = TypeAdapter(LabState).dump_python(Store(runtime).load(), mode="json")

    assert without_new_fields(today, released) == released
    assert list(today["down"]) == list(released["down"])  # the order in which the nodes went

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kafkalab import paths
from kafkalab.cli.scenarios import app
from kafkalab.errors import InputError, UsageError
from kafkalab.scenario.schema import json_schema

LESSON = "about: A [bold]leader[/bold] dies – and returns.\n# A comment.\nsteps:\n  - expect: {isr: all}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "bundled"
    folder.mkdir()
    (folder / "lesson.yaml").write_text(LESSON, encoding="utf-8")
    (folder / "an-earlier.yaml").write_text("about: >\n  Two\n  lines.\n")
    monkeypatch.setattr(paths, "bundled", lambda name: folder)
    monkeypatch.chdir(tmp_path)
    Path("good.yaml").write_text("steps: [expect: {isr: all}]\nvariants: {a: , b: }\n")
    Path("bad.yaml").write_text("steps:\n  - kil: leader\n  - expect: {isr: all}\n")
    return folder


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def test_list():
    assert run("list").stdout.splitlines() == [
        "an-earlier  Two lines.",
        "lesson      A [bold]leader[/bold] dies – and returns.",
    ]


def test_list_as_json(folder):
    document = json.loads(run("list", "--json").stdout)
    assert document["format"] == 1
    assert document["scenarios"][0] == {
        "name": "an-earlier",
        "about": "Two lines.",
        "file": str(folder / "an-earlier.yaml"),
    }


def test_list_loads_neither_the_models_nor_a_client():
    script = (
        "import sys; from kafkalab.cli.scenarios import app; app(['list'], standalone_mode=False); "
        "print(sorted({'kafkalab.scenario.steps', 'confluent_kafka', 'kafka', 'docker'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"


def test_show_gives_a_faithful_copy():
    assert run("show", "lesson").stdout_bytes == LESSON.encode()


def test_show_suggests_a_name():
    error = run("show", "leson").exception
    assert isinstance(error, UsageError)
    assert error.advice == ('did you mean "lesson"?',)


def test_validate():
    result = run("validate", "good.yaml", "lesson")
    assert (result.exit_code, result.stdout) == (0, "ok  good.yaml (variants: a, b)\nok  lesson\n")


def test_validate_goes_through_every_file_before_it_fails():
    result = run("validate", "bad.yaml", "absent.yaml", "good.yaml")
    assert result.stdout == "ok  good.yaml (variants: a, b)\n"
    assert isinstance(result.exception, InputError)
    assert result.exception.exit_code == 2
    assert [problem.file for problem in result.exception.problems] == ["bad.yaml", "absent.yaml"]


def test_validate_as_json():
    result = run("validate", "--json", "good.yaml", "bad.yaml")
    document = json.loads(result.stdout)
    assert isinstance(result.exception, InputError)
    assert (document["format"], document["valid"]) == (1, False)
    good, bad = document["files"]
    assert good == {"file": "good.yaml", "valid": True, "variants": ["a", "b"], "notes": [], "problems": []}
    assert bad["problems"] == [
        {
            "message": 'unknown action "kil"',
            "file": "bad.yaml",
            "line": 2,
            "column": 5,
            "source": "  - kil: leader",
            "fix": 'did you mean "kill"?',
        }
    ]


def test_validate_notes_a_file_that_needs_flags():
    Path("big.yaml").write_text("steps: [kill: broker-5, expect: {isr: all}]")
    result = run("validate", "big.yaml")
    assert result.exit_code == 0
    assert result.stderr == "note: big.yaml needs flags to run: the cluster has no broker-5\n"


def test_schema():
    assert json.loads(run("schema").stdout) == json_schema()


@pytest.mark.parametrize("command", ["list", "show", "validate", "schema"])
def test_help_has_an_example(command):
    assert f"Example: kafkalab scenarios {command}" in run(command, "--help").stdout

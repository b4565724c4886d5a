import json

import pytest
import typer
from typer.testing import CliRunner

from kafkalab.cli.audit import audit
from kafkalab.errors import UsageError
from tests.audit.building import FINDINGS, SAFE, kraft, save, write


def run(*arguments, charset="utf-8"):
    app = typer.Typer()
    app.command()(audit)
    return CliRunner(charset).invoke(app, list(map(str, arguments)), env={"COLUMNS": "80"})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("kind", "flags", "code"),
    [
        ("combined-quorum", [], 0),
        ("combined-quorum", ["--survive", 2], 1),
        ("unclean-election", [], 0),
        ("offsets-rf-1", [], 1),
        ("offsets-rf-1", ["--survive", 0], 0),
        ("offsets-rf-1", ["--survive", -1], 2),
    ],
)
def test_only_what_it_survives_sets_the_exit_code(kind, flags, code):
    assert run(FINDINGS / f"{kind}.yaml", *flags).exit_code == code


def test_a_missing_file_is_bad_input():
    assert isinstance(run("absent.yaml").exception, UsageError)


def test_the_report_tells_the_outage_then_the_lines_then_the_verdict(tmp_path):
    write(tmp_path, {"compose.yaml": (FINDINGS / "offsets-rf-1.yaml").read_text()})
    output = run().stdout
    expected = [
        "Kafka 3.9 · kraft-combined · 3 brokers",
        "offsets.topic.replication.factor          1      compose.yaml:7",
        "any one node      ok        ok      ok     STOPS   ok            ok",
        "With kafka-1 down:",
        "error    offsets-rf-1  compose.yaml:7",
        "KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 3",
        "FAIL",
    ]
    positions = [output.index(text) for text in expected]
    assert positions == sorted(positions)
    assert max(map(len, output.splitlines())) <= 80


def test_json_has_the_agreed_keys():
    document = json.loads(run(FINDINGS / "single-metadata-node.yaml", "--json").stdout)
    shape = {
        key: document[key] for key in ("format", "brokers", "controllers", "zookeeper_nodes", "survives")
    }
    assert shape == {"format": 1, "brokers": 3, "controllers": 1, "zookeeper_nodes": 0, "survives": 0}
    assert document["mode"] == "kraft-combined"
    assert document["effective"]["min.insync.replicas"] == 2
    assert document["findings"][0].keys() >= {"kind", "severity", "file", "line", "message", "fix"}


def test_unknown_is_null_and_exits_1(tmp_path):
    result = run(save(tmp_path, kraft("example/broker", settings={"MIN_INSYNC_REPLICAS": 2})), "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["survives"]) == (1, None)
    assert list(document["effective"].values()) == [None, 2, None, None, None]


def test_profiles_and_env_files_reach_the_reader(tmp_path):
    save(tmp_path, kraft(settings=SAFE | {"MIN_INSYNC_REPLICAS": "${ISR}"}, profiles=["kafka"]))
    write(tmp_path, {".env": "ISR=3\n", "ci.env": "ISR=2\n"})
    assert run("--profile", "kafka").exit_code == 1
    assert run("--profile", "kafka", "--env-file", "ci.env").exit_code == 0


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_no_secret_is_printed(tmp_path, flags):
    names = ["SSL_KEY_PASSWORD", "SASL_JAAS_CONFIG", "MIN_INSYNC_REPLICAS", "CFG_ZOOKEEPER_CONNECT", "OPTS"]
    save(tmp_path, kraft(settings=dict.fromkeys(names, "hunter2")))
    result = run(*flags)
    assert "min.insync.replicas" in result.stdout
    assert "hunter2" not in result.output


def test_names_stay_text(tmp_path):
    save(tmp_path, kraft(settings=SAFE | {"BROKER_RACK": "[/bold]:smile:\x1b[2J"}))
    output = run().stdout
    assert "[/bold]:smile:?[2J" in output
    assert "\x1b" not in output


def test_an_ascii_terminal_gets_the_whole_report(tmp_path):
    save(tmp_path, kraft(settings=SAFE | {"BROKER_RACK": "zürich"}))
    output = run(charset="ascii").stdout
    assert "rack z?rich" in output
    assert "PASS" in output

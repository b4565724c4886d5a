"""Secured labs, on real brokers."""

import base64
import json
import os
import sys
from pathlib import Path

import pytest
from confluent_kafka import Producer

from benchmarks.clients.programs import HERE, build
from kafkalab import Lab
from kafkalab.spec.ports import PortPicker, is_free
from tests.driving import ROOT, SMALL, chaos, flags, hosted, kafkalab, started, succeed
from tests.lab.test_attach import running
from tests.proxy.building import until

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("scratch")]
CONFLUENT = [sys.executable, HERE / "python/with_confluent_kafka.py"]
# It shows the password in its log, as a careless program would.
TALKATIVE = ["sh", "-c", 'printenv KAFKA_SASL_PASSWORD; exec "$@"', "sh"]


def scenario(*steps):
    Path("scenario.yaml").write_text(f"steps: [{', '.join(steps)}, {{expect: {{isr: all}}}}]\n")
    return "scenario.yaml"


def refusals(settings):
    """What librdkafka says as a write fails. Where SASL is missing, a broker just hangs up, and the write times out."""
    errors, reports = [], []
    producer = Producer({**settings, "error_cb": errors.append, "log_level": 0, "message.timeout.ms": 2000})
    producer.produce("orders", b"intruder", on_delivery=lambda error, _: reports.append(error))
    producer.flush(30)
    assert [error and error.name() for error in reports] == ["_MSG_TIMED_OUT"]
    return {error.name() for error in errors}


def holders(*secrets):
    files = [file for file in Path("kafkalab-runs").rglob("*") if file.is_file()]
    assert any(file.name == "history.jsonl" for file in files)
    return [file for file in files if any(secret.encode() in file.read_bytes() for secret in secrets)]


@pytest.mark.slow
def test_a_stock_program_passes_on_sasl_ssl_and_leaves_no_secret():
    secured = ["--security-protocol", "SASL_SSL", "--sasl-mechanism", "SCRAM-SHA-512"]
    status = json.loads(succeed("up", *SMALL, *secured, "--json"))
    config = status["client_config"]
    succeed("produce", "orders", "first")
    refusals(
        {key: value for key, value in config.items() if "sasl" not in key} | {"security.protocol": "SSL"}
    )
    assert "_AUTHENTICATION" in refusals(config | {"sasl.password": "wrong"})
    assert succeed("consume", "orders", "--from-beginning") == "first\n"

    (run,) = chaos(scenario("{drop_answer: Produce}"), "--", *TALKATIVE, *CONFLUENT, "produce")

    (client,) = run["clients"]
    assert (client["lost"], client["acknowledged"] > 0, run["not_checked"]) == (0, True, [])
    key = Path(status["client_properties"]).with_name("broker.pem").read_text().splitlines()[2]
    assert holders(config["sasl.password"], key) == []
    assert "********" in next(Path("kafkalab-runs").glob("*/logs/program.log")).read_text()

    said = 'echo "$KAFKA_SASL_PASSWORD" | tee "$KAFKALAB_SEEN" | base64; printenv; echo done; sleep 99'
    with started(
        "chaos", scenario("{drop_answer: Produce}"), "--out", "killed", "--", "sh", "-c", said
    ) as killed:
        until(lambda: any("done" in log.read_text() for log in Path("killed").glob("*/logs/program.log")))
        killed.kill()
    kept = b"".join(file.read_bytes() for file in Path("killed").rglob("*") if file.is_file())
    assert b"labpw" not in kept and base64.b64encode(b"labpw")[:6] not in kept


@pytest.mark.extra
@pytest.mark.parametrize(
    ("runtime", "mode", "protocol", "mechanism"),
    [
        ("local", "kraft", "SSL", None),
        ("local", "kraft-combined", "SASL_PLAINTEXT", "PLAIN"),
        ("local", "zookeeper", "SASL_SSL", "SCRAM-SHA-256"),
        pytest.param("docker", "kraft", "SASL_SSL", "SCRAM-SHA-512", marks=pytest.mark.docker),
        pytest.param("docker", "zookeeper", "SASL_SSL", "PLAIN", marks=pytest.mark.docker),
    ],
)
def test_each_kind_of_lab_is_tapped_and_comes_back_on_kept_data(runtime, mode, protocol, mechanism):
    secured = {"security_protocol": protocol, "sasl_mechanism": mechanism}
    lab = Lab.start(name="default", brokers=2, controllers=1, **hosted(runtime, mode), **secured)
    orders, config = lab.create_topic("orders"), lab.client_config
    orders.produce("first")
    refusals({"bootstrap.servers": lab.bootstrap})
    steps = scenario("{drop_answer: Produce}", "{mute: leader}", "{expect: {writes: stalled}}", "{heal: all}")
    (run,) = chaos(steps, "--", *CONFLUENT, "produce", "--safe")
    assert [(client["lost"], client["duplicated"]) for client in run["clients"]] == [(0, 0)]

    lab.down(keep_data=True)
    again = Lab.start(name="default", runtime=runtime)
    producer = Producer(config | {"bootstrap.servers": again.bootstrap})
    producer.produce("orders", b"second")
    assert producer.flush(30) == 0
    assert again.topic("orders").values() == [b"first", b"second"]


@pytest.mark.extra
def test_client_safety_passes_two_stock_clients_and_fails_acks_1(tmp_path):
    succeed("up", "--controllers", 1, "--security-protocol", "SASL_SSL")
    for program in (CONFLUENT, build("java", tmp_path)):
        (run,) = chaos("client-safety", "--", *program, "produce")
        assert [client["lost"] for client in run["clients"]] == [0]
    careless = [sys.executable, ROOT / "examples/service/producer.py", "--acks=1"]
    (run,) = chaos("client-safety", "--id-from", "json:id", "--", *careless, code=1)
    assert run["clients"][0]["lost"] > 0


@pytest.mark.extra
@pytest.mark.docker
def test_a_rendered_file_runs_by_itself_and_is_attached_with_its_clients_file(monkeypatch):
    """Its observer's port is taken away, so that only the secured listener is left."""
    monkeypatch.setenv("COMPOSE_PROJECT_NAME", f"secured-{os.getpid()}")
    port = PortPicker(is_free, familiar=False).pick("client")
    secured = ["--security-protocol", "SASL_SSL", "--sasl-mechanism", "SCRAM-SHA-256"]
    lines = succeed(
        "render", "--brokers", 1, "--port", port, *flags("docker", "kraft-combined"), *secured
    ).splitlines()
    Path("compose.yaml").write_text("\n".join(line for line in lines if "kafkalab watches" not in line))
    right = "\n".join(line.removeprefix("#java ") for line in lines if line.startswith("#java "))
    password = right.split('password="')[1].split('"')[0]
    Path("right").write_text(right)
    Path("wrong").write_text(right.replace(password, "wrong"))
    attach = ["--attach", "compose.yaml"]
    with running("--wait"):
        assert "--command-config" in kafkalab("status", *attach).stderr
        assert "refused the password" in kafkalab("status", *attach, "--command-config", "wrong").stderr
        steps = scenario(
            "{pause: leader, as: old}", "{wait: 1s}", "{resume: old}", "{expect: {writes: accepted}}"
        )
        chaos(steps, *attach, "--command-config", "right", "--yes", "--", *TALKATIVE, *CONFLUENT, "produce")
        assert holders(password) == []
        assert json.loads(succeed("status", *attach, "--json"))["client_config"]["sasl.password"] == password
        succeed("down", "--all")


@pytest.mark.extra
def test_clients_log_in_again_through_the_tap():
    succeed("up", *SMALL, "--security-protocol", "SASL_SSL", "--set", "connections.max.reauth.ms=5000")
    (run,) = chaos(scenario("{wait: 12s}", "{drop_answer: Produce}"), "--", *CONFLUENT, "produce")
    assert (run["clients"][0]["lost"], run["not_checked"]) == (0, [])

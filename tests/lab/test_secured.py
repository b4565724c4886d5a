"""What a secured lab writes down, and gives to its clients. No broker runs here."""

import base64
import io
import json
import stat
from dataclasses import replace
from pathlib import Path

import pytest
from kafka.protocol.metadata import MetadataRequest
from ruamel.yaml import YAML

from kafkalab import Lab
from kafkalab.audit.sources.compose.cluster import read_cluster
from kafkalab.cluster.client_properties import read_security
from kafkalab.cluster.handshakes import WrongCredentials
from kafkalab.errors import LabError, UsageError
from kafkalab.history.loading import read_history
from kafkalab.history.recorder import Recorder
from kafkalab.history.wire_events import ClientSeen
from kafkalab.lab import blueprints, lifecycle
from kafkalab.lab.access import Access
from kafkalab.lab.attach import compose
from kafkalab.report.logs import program_tail
from kafkalab.runtimes import credentials
from kafkalab.runtimes.local import configuration
from kafkalab.spec.masking import Mask, new_password
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.security import Security
from tests.driving import succeed
from tests.fake_lab import fake_lab, fake_runtimes
from tests.history import building
from tests.secured_broker import SecuredBroker

SECURED = {"security_protocol": "SASL_SSL", "sasl_mechanism": "SCRAM-SHA-512"}


@pytest.fixture
def start(monkeypatch, tmp_path):
    fake_runtimes(monkeypatch, tmp_path)
    monkeypatch.setattr(lifecycle, "_stop_cleanly", lambda lab: None)
    return lambda name="a", **flags: Lab.start(name=name, **flags)


def test_the_secrets_are_the_labs_own_and_only_in_private_files(start):
    lab = start(**SECURED)
    config, folder = lab.client_config, lab.client_properties.parent
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    assert config["sasl.password"] not in (folder.parent / "lab.json").read_text() + repr(lab._live.access)
    trusted = Path(config["ssl.ca.location"]).read_text()
    expected = Security("SASL_SSL", "SCRAM-SHA-512", "app", config["sasl.password"], trusted)
    assert read_security(lab.client_properties) == expected
    assert lab._live.access.variables() == {
        "KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
        "KAFKA_SASL_MECHANISM": "SCRAM-SHA-512",
        "KAFKA_SASL_USERNAME": "app",
        "KAFKA_SASL_PASSWORD": config["sasl.password"],
        "KAFKA_SSL_CA_LOCATION": config["ssl.ca.location"],
        "KAFKALAB_CLIENT_PROPERTIES": str(lab.client_properties),
    }
    assert [lab._live.addresses(purpose)[1].security for purpose in ("client", "observer")] == [
        expected,
        None,
    ]
    other = start("b", **SECURED)._live.access.security
    assert other.password != expected.password and other.trusted_certificates != trusted


def test_kept_data_keeps_its_authority_and_password(start):
    lab = start(**SECURED)
    before = lab._live.access.security
    lab.down(keep_data=True)
    with pytest.raises(UsageError, match="the security protocol is SASL_SSL, not SSL"):
        start(security_protocol="SSL")
    assert start()._live.access.security == before


def test_a_lab_that_has_lost_its_secrets_says_so_and_can_be_removed(start):
    file = start(**SECURED).client_properties.with_name("client.json")
    file.write_text("{")
    with pytest.raises(LabError, match="kafkalab down --name a"):
        Lab.attach("a").client_config  # noqa: B018
    Lab.attach("a").down()
    assert not file.parent.parent.exists()


def test_a_plain_lab_gives_only_its_brokers(start):
    lab = start()
    assert (lab.client_config, lab.client_properties) == ({"bootstrap.servers": lab.bootstrap}, None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"security_protocol": "SSL", "sasl_mechanism": "PLAIN"}, "needs a security protocol with SASL"),
        ({"security_protocol": "SASL-SSL"}, 'did you mean "SASL_SSL"'),
        ({"settings": {"listener.name.client.plain.sasl.jaas.config": "x"}}, "use --security-protocol"),
    ],
)
def test_flags_that_cannot_work(options, words):
    with pytest.raises(UsageError, match=words):
        ClusterOptions(**options).spec()


def test_only_a_brokers_client_listener_is_secured(start, tmp_path):
    live = start(security_protocol="SASL_PLAINTEXT")._live
    own = credentials.load(live.store.folder)
    broker, voter = (
        configuration.node_file(live.blueprint, live.spec.node(name), tmp_path, own)
        for name in ("broker-1", "controller-1")
    )
    assert "INTERNAL:PLAINTEXT,CLIENT:SASL_PLAINTEXT,OBSERVER:PLAINTEXT,CONTROLLER:PLAINTEXT" in broker
    assert f'user_app="{own.password}";' in broker
    assert own.password not in voter and "PRIVATE KEY" not in broker


def test_a_rendered_file_is_private_holds_its_clients_settings_and_can_be_attached(tmp_path):
    file = tmp_path / "compose.yaml"
    succeed("render", "--security-protocol", "SASL_SSL", "--sasl-mechanism", "SCRAM-SHA-512", "-o", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    lines = file.read_text().splitlines()
    (tmp_path / "client").write_text("\n".join(line[6:] for line in lines if line.startswith("#java ")))
    security = read_security(tmp_path / "client")
    assert security.trusted_certificates.splitlines() == [
        line[4:] for line in lines if line.startswith("#ca ")
    ]
    assert security.password in YAML().load(file)["services"]["scram-user"]["command"][0]

    reading = read_cluster([file])
    ports = {"NetworkMode": "bridge", "PortBindings": {"9092/tcp": [{"HostPort": "9092"}]}}
    where = (reading, reading.brokers[0], {"HostConfig": ports})
    found = compose._reachable(*where, security)
    assert (found, found.security) == (("127.0.0.1", 9092), security)
    for unfit in (Security(), Security("SSL")):
        with pytest.raises(LabError, match="to use its SASL_SSL listener, give --command-config"):
            compose._reachable(*where, unfit)


def test_an_attached_project_remembers_only_a_login_that_works(monkeypatch, tmp_path):
    right = Security("SASL_PLAINTEXT", "PLAIN", "app", "secret")
    with SecuredBroker(mechanism="PLAIN") as broker:
        ports = {"broker-1": dict.fromkeys(("client", "observer"), broker.address[1])}
        lab = fake_lab(monkeypatch, tmp_path, "attached", ports, brokers=1, security_protocol=right.protocol)
        compose._remember(right, lab.state, lab.store)
        with pytest.raises(WrongCredentials):
            compose._remember(replace(right, password="wrong"), lab.state, lab.store)
        with pytest.raises(UsageError, match="let go of it first"):
            compose._remember(Security(), lab.state, lab.store)
        assert lab.admin.ask(MetadataRequest, topics=[]).cluster_id == "fake"


def test_a_plain_login_needs_no_service_to_make_it():
    spec = ClusterOptions(security_protocol="SASL_PLAINTEXT").spec()
    assert "scram-user" not in blueprints.rendered("a", spec, blueprints.Hosting())


def test_a_users_own_settings_survive_being_kept(tmp_path):
    own = credentials.issue("client")
    theirs = Security("SASL_SSL", "PLAIN", "ü", 'a"b\\c; ', own.authority, own.certificate, own.key, False)
    (access := Access(tmp_path, theirs)).save("127.0.0.1:9092")
    assert Access.load(tmp_path).security == read_security(access.properties_file) == theirs


def test_logs_and_quotes_lose_passwords_and_keys(tmp_path):
    key = credentials.issue("client").key
    theirs = Security("SASL_SSL", "PLAIN", "app", 'se"cret', client_key=key)
    (log := tmp_path / "logs" / "program.log").parent.mkdir()
    said = b"\xff\r\n" + f"{theirs.password} {json.dumps(theirs.password)} {key!r}".encode()
    with log.open("wb") as sink:
        Mask(theirs).copy([said], sink)
    assert log.read_bytes().startswith(b'\xff\r\n******** "********" ')
    assert not any(line.encode() in log.read_bytes() for line in key.splitlines()[1:-1])
    assert (
        Mask(replace(theirs, password="kafka")).text("kafkalab PASSWORD=kafka")
        == "kafkalab PASSWORD=********"
    )

    log.write_text(f"KAFKA_SASL_PASSWORD={new_password()}")  # as a kafkalab that was killed leaves it
    assert program_tail(tmp_path) == ["KAFKA_SASL_PASSWORD=********"]


@pytest.mark.parametrize("before", [b"", b"\0app\0", b"app:", b"user1:"])
@pytest.mark.parametrize("size", [1, 7, 4096])
def test_a_password_is_masked_inside_base64_and_across_chunks(before, size):
    password, sink = new_password(), io.BytesIO()
    encoded = base64.b64encode(before + password.encode() + b"!")
    said = b"x\r" * 50 + password.encode() + b" " + encoded
    Mask(Security("SASL_SSL", "PLAIN", "app", password)).copy(
        (said[at : at + size] for at in range(0, len(said), size)), sink
    )
    assert sink.getvalue().count(b"********") == 2 and len(sink.getvalue()) < 100 + 18 + len(before) * 2 + 8


def test_a_history_never_holds_a_password_and_stays_readable(tmp_path):
    for password in (new_password(), "kafka"):
        recorder = Recorder(tmp_path / "history.jsonl", Mask(Security("SASL_SSL", "PLAIN", "app", password)))
        recorder.add(building.start())
        recorder.add(ClientSeen(1.0, 0, f"pw-{password}", None, None))
        recorder.end()
        assert read_history(tmp_path).of(ClientSeen)[0].client_id == (
            "pw-kafka" if password == "kafka" else "pw-********"
        )

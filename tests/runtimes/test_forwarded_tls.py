"""The real forwarder process with its tap, before a stub that asks for TLS and SASL."""

import socket
import ssl
import struct
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest
from confluent_kafka import Producer
from kafka.protocol.metadata import MetadataRequest
from kafka.protocol.sasl import SaslAuthenticateRequest, SaslHandshakeRequest

from kafkalab.cluster import probe
from kafkalab.cluster.handshakes import UntrustedCertificate, WrongProtocol
from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.cluster.writing import Writer
from kafkalab.lab.state import NetworkFault
from kafkalab.proxy.tap.rules import Rule
from kafkalab.runtimes import credentials
from kafkalab.runtimes.protocol import LOOPBACK
from kafkalab.spec.security import Endpoint, Security
from kafkalab.spec.targets import CLIENTS
from kafkalab.workload.clients import client_settings
from tests.proxy.building import batch, framed, produce, until
from tests.runtimes.test_forwarded_tap import Listener
from tests.runtimes.test_forwarder import ONE, SPEC, Network, receive, silent
from tests.secured_broker import HANDSHAKE, SecuredBroker

SECURED = replace(SPEC, security_protocol="SASL_SSL", sasl_mechanism="PLAIN")
WRITE = produce(batch(b"a"), 9, version=7)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder, tls = tmp_path_factory.mktemp("lab"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    security = credentials.provide(folder, LOOPBACK).for_clients(SECURED)
    tls.load_cert_chain(folder / credentials.BROKER_PEM)
    with ExitStack() as cleanup, SecuredBroker(tls, "PLAIN", password=security.password) as broker:
        network = Network(folder, cleanup, spec=SECURED, to=broker.address[1])
        network.broker, network.security = broker, security
        network.address = broker.advertised = Endpoint((LOOPBACK, network.ports[ONE]["client"]), security)
        yield network


@pytest.fixture
def network(running):
    running.hold()
    running.broker.mechanism, running.broker.lifetime_ms = "PLAIN", 0
    running.broker.batches.clear()
    running.broker.asked.clear()
    return running


@pytest.fixture
def tap(network):
    listener = Listener(network.folder)
    with listener.controller:
        yield listener
        listener.controller.flush()
    assert not [event for event in listener.events if event.kind == "undecoded"]
    assert network.security.password not in repr(listener.events)


def ask(link, frame):
    """The answer's bytes, or None if the link closes first."""
    link.sendall(frame)
    size = receive(link, 4)
    return receive(link, int.from_bytes(size)) if size else None


@contextmanager
def logged_in(network, handshake=1):
    context = ssl.create_default_context(cadata=network.security.trusted_certificates)
    token = f"\0app\0{network.security.password}".encode()
    with context.wrap_socket(network.dial(CLIENTS, ONE), server_hostname=LOOPBACK) as link:
        assert ask(link, framed(SaslHandshakeRequest(version=handshake, mechanism="PLAIN")))
        login = framed(SaslAuthenticateRequest(version=1, auth_bytes=token), 2)
        assert ask(link, login if handshake else struct.pack(">i", len(token)) + token) is not None
        yield link


def librdkafka(network, **changes):
    security = replace(network.security, mechanism=network.broker.mechanism, **changes)
    settings = {"bootstrap.servers": "{}:{}".format(*network.address), "reconnect.backoff.ms": 10}
    return Producer(settings | {"log_level": 0} | security.librdkafka_settings())


def deliver(producer, value=b"a"):
    errors = []
    producer.produce("orders", value, on_delivery=lambda error, _: errors.append(error))
    assert (producer.flush(20), errors) == (0, [None])


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_librdkafka_is_read_through_the_tap_and_logs_in_again(network, tap, mechanism):
    network.broker.mechanism, network.broker.lifetime_ms = mechanism, 200
    producer = librdkafka(network)
    deliver(producer, b"x" * 500_000)
    logins = network.broker.asked.count(HANDSHAKE)
    until(lambda: network.broker.asked.count(HANDSHAKE) > logins)
    deliver(producer)
    assert set(tap.writes()) == {(1, "acknowledged")}
    assert sum(len(event.digests) for event in tap.events if event.kind == "produced") == 2
    assert [event.software for event in tap.events if hasattr(event, "software")] == [
        "confluent-kafka-python"
    ]


def test_librdkafka_writes_again_after_a_dropped_answer(network, tap):
    tap.controller.add(Rule("rule", "drop_answer", "Produce"))
    deliver(librdkafka(network))
    assert sorted(tap.writes()) == [(1, "acknowledged"), (1, "unanswered")]
    assert len(network.broker.batches) == 2


def test_a_wrong_password_is_the_brokers_to_refuse_and_is_noted(network, tap):
    producer = librdkafka(network, password="wrong")
    producer.produce("orders", b"a")
    until(lambda: "SASL_AUTHENTICATION_FAILED" in repr(tap.events))
    assert not network.broker.batches


def test_the_bare_token_of_an_old_handshake_is_no_gap_in_the_evidence(network, tap):
    with logged_in(network, handshake=0) as link:
        assert ask(link, WRITE)
    assert tap.writes() == [(1, "acknowledged")]


def test_a_link_from_before_the_tap_passes_unread_and_is_closed_for_it(network):
    with logged_in(network) as early:
        assert ask(early, WRITE)
        with Listener(network.folder).controller:
            assert receive(early, 1) == b""


def test_the_labs_own_client_meets_no_rule_and_is_not_noted(network, tap):
    tap.controller.add(Rule("rule", "drop_answer", "Produce"))
    assert probe.produce(network.address, ("orders", 0), b"own", "all", 10).outcome == "acknowledged"
    with Writer("{}:{}".format(*network.address), "orders", "all", 10, None, network.security) as writer:
        assert writer.write(b"own", None, None).offset == 1
    settings = client_settings("{}:{}".format(*network.address), security=network.security)
    deliver(Producer(settings))
    assert (tap.writes(), tap.hits) == ([], [])


@pytest.mark.parametrize(
    ("security", "error"), [(Security(), WrongProtocol), (Security("SSL"), UntrustedCertificate)]
)
def test_a_client_that_does_not_fit_is_told_as_with_no_tap(network, tap, security, error):
    with Connection(network.address, 10, security) as connection, pytest.raises(error):
        connection.call(MetadataRequest, topics=[])


def test_a_held_request_reaches_the_broker_after_its_client_has_gone(network, tap):
    tap.controller.add(Rule("late", "hold", "Produce"))
    with logged_in(network) as link:
        assert ask(link, WRITE) is None
    assert not network.broker.batches
    tap.controller.release("late")
    until(lambda: len(tap.hits) == 2)
    assert (tap.hits[1].stage, len(network.broker.batches)) == ("answered", 1)


def test_with_acks_0_the_write_that_a_closed_connection_swallows_is_seen(network, tap):
    with logged_in(network) as link:
        link.sendall(produce(batch(b"hang up"), 3, acks=0, version=7))
        assert socket.socket.recv(link, 1) == b""  # past TLS, which would write no more once it knew
        link.sendall(produce(batch(b"a", b"b" * 500_000), 4, acks=0, version=7))
        until(lambda: link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
    assert set(tap.writes()) == {(1, "sent")}
    assert sum(len(event.digests) for event in tap.events if event.kind == "produced") == 3


@pytest.mark.parametrize(
    ("fault", "arrive"), [(NetworkFault("mute", ONE), 1), (NetworkFault("cut", ONE, (CLIENTS,)), 0)]
)
def test_a_silenced_broker_neither_answers_nor_shakes_hands(network, tap, fault, arrive):
    with logged_in(network) as link:
        network.hold(fault)
        link.sendall(WRITE)
        with Connection(network.address, 0.2) as late, pytest.raises(NoAnswer, match="handshake"):
            late.open()
        assert silent(link)
        until(lambda: len(network.broker.batches) == arrive)
        network.hold()
        assert receive(link, 1) == b""
    until(tap.writes)
    assert (tap.writes(), len(network.broker.batches)) == ([(1, "unanswered")], arrive)

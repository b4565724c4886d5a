import socket
import ssl
import threading
from dataclasses import replace

import pytest
import trustme
from confluent_kafka import Producer
from kafka.protocol.metadata import MetadataRequest

from kafkalab.cluster.handshakes import UntrustedCertificate, WrongCredentials, WrongProtocol
from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.spec.flags import MECHANISMS
from kafkalab.spec.security import Security
from tests.secured_broker import HANDSHAKE, SecuredBroker

CA = trustme.CA()
TLS = Security("SSL", trusted_certificates=CA.cert_pem.bytes().decode())
LOGIN = replace(TLS, protocol="SASL_SSL", mechanism="PLAIN", username="app", password="secret")
SCRAM = replace(LOGIN, mechanism="SCRAM-SHA-256")


def serving(name="127.0.0.1", *, mutual=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    CA.issue_cert(name).configure_cert(context)
    if mutual:
        CA.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def cluster_id(broker, security):
    with Connection(broker.address, 10, security) as connection:
        return connection.call(MetadataRequest, topics=[]).cluster_id


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("protocol", ["SASL_SSL", "SASL_PLAINTEXT"])
def test_one_security_admits_a_connection_and_librdkafka(protocol, mechanism):
    security = replace(LOGIN, protocol=protocol, mechanism=mechanism, username="a=b,c")
    with SecuredBroker(serving() if security.uses_tls else None, mechanism, "a=b,c") as broker:
        assert cluster_id(broker, security) == "fake"
        servers = {"bootstrap.servers": "{}:{}".format(*broker.address)}
        assert "orders" in Producer(servers | security.librdkafka_settings()).list_topics(timeout=10).topics


def test_a_client_certificate_is_shown():
    own = CA.issue_cert("client")
    certificate, key = own.cert_chain_pems[0].bytes().decode(), own.private_key_pem.bytes().decode()
    with SecuredBroker(serving(mutual=True)) as broker:
        assert cluster_id(broker, replace(TLS, client_certificate=certificate, client_key=key)) == "fake"


def test_the_host_name_can_go_unchecked():
    with SecuredBroker(serving("elsewhere")) as broker:
        assert cluster_id(broker, replace(TLS, check_hostname=False)) == "fake"


@pytest.mark.parametrize(
    ("tls", "mechanism", "security", "error", "words"),
    [
        (serving(), "PLAIN", replace(LOGIN, password="hunter2"), WrongCredentials, "refused the password"),
        (serving(), "SCRAM-SHA-256", replace(SCRAM, password="hunter2"), WrongCredentials, "the password"),
        (serving(mutual=True), None, TLS, WrongCredentials, "wants a client certificate"),
        (serving(), None, Security("SSL"), UntrustedCertificate, "is not trusted"),
        (serving("elsewhere"), None, TLS, UntrustedCertificate, "is not for 127.0.0.1"),
        (serving(), None, Security(), WrongProtocol, "expects TLS"),
        (None, "PLAIN", LOGIN, WrongProtocol, "expects plain text"),
        (serving(), "PLAIN", TLS, WrongProtocol, "security.protocol=SASL_SSL.*offers PLAIN"),
        (serving(), None, LOGIN, WrongProtocol, "does not use SASL"),
        (serving(), "PLAIN", SCRAM, WrongProtocol, "one that it offers: PLAIN"),
    ],
)
def test_each_mismatch_has_its_own_error(tls, mechanism, security, error, words):
    with SecuredBroker(tls, mechanism) as broker, pytest.raises(error, match=words) as raised:
        cluster_id(broker, security)
    assert "hunter2" not in f"{raised.value} {security}"


@pytest.mark.parametrize(
    ("says", "security", "error"),
    [(b"\x15\x03\x03\x00\x02\x02\x50", None, WrongProtocol), (b"", LOGIN, NoAnswer), (b"", None, NoAnswer)],
)
def test_an_alert_means_tls_and_a_bare_hang_up_means_nothing(says, security, error):
    def hang_up():
        with listener, listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(says)

    listener = socket.create_server(("127.0.0.1", 0))
    connection = Connection(listener.getsockname(), 10, security)
    threading.Thread(target=hang_up, daemon=True).start()
    with connection, pytest.raises(error):
        connection.open()


def test_a_session_that_ends_is_begun_again():
    with SecuredBroker(serving(), "SCRAM-SHA-256", lifetime_ms=1) as broker:
        with Connection(broker.address, 10, SCRAM) as connection:
            connection.open()
            assert connection.call(MetadataRequest, topics=[]).cluster_id == "fake"
        assert broker.asked.count(HANDSHAKE) == 2

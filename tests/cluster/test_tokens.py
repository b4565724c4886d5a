"""Logging in with a token: OAuth against an issuer on loopback and a real broker, and Amazon's signer offline."""

import base64
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from kafkalab.cluster import tokens
from kafkalab.cluster.client_properties import read_security
from kafkalab.errors import KafkalabError
from kafkalab.runtimes.local import configuration, jars, jvm
from kafkalab.spec.ports import SPARE, PortPicker, is_free
from kafkalab.waiting import wait_until
from tests.driving import kafkalab

SECRET = "hunter2-hunter2"
MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
HEAD = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={url}\n"
SPELLINGS = {
    "java": f'sasl.jaas.config={MODULE} clientId="audit" clientSecret="{{secret}}" scope="{{scope}}";',
    "java 4.1": "sasl.oauthbearer.client.credentials.client.id=audit\n"
    "sasl.oauthbearer.client.credentials.client.secret={secret}\nsasl.oauthbearer.scope={scope}",
    "librdkafka": "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=audit\n"
    "sasl.oauthbearer.client.secret={secret}\nsasl.oauthbearer.scope={scope}",
}


def spelled(data):
    return (
        base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode())
        .decode()
        .strip("=")
    )


class Issuer(BaseHTTPRequestHandler):
    """The audience of a token is the scope that was asked for."""

    key = rsa.generate_private_key(65537, 2048)

    def do_GET(self):
        modulus = self.key.public_key().public_numbers().n.to_bytes(256)
        self.answer(200, {"keys": [{"kty": "RSA", "kid": "1", "e": "AQAB", "n": spelled(modulus)}]})

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        if login != f"audit:{SECRET}" or form["grant_type"] != ["client_credentials"]:
            return self.answer(401, {"error": "invalid_client", "error_description": login})
        now = int(time.time())
        claims = {"sub": "audit", "aud": form["scope"][0], "iat": now, "exp": now + 600}
        body = f"{spelled({'alg': 'RS256', 'kid': '1'})}.{spelled(claims)}"
        signature = self.key.sign(body.encode(), padding.PKCS1v15(), hashes.SHA256())
        return self.answer(200, {"access_token": f"{body}.{spelled(signature)}", "expires_in": 600})

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def config(folder, url, spelling="java", secret=SECRET, scope="kafka"):
    (file := folder / "client.properties").write_text((HEAD + SPELLINGS[spelling]).format(**locals()))
    return file


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gets_a_token_and_no_error_quotes_a_secret(tmp_path, issuer, spelling):
    security = read_security(config(tmp_path, issuer, spelling))
    assert tokens.token(security.token, "broker").count(".") == 2 and SECRET not in repr(security)
    with pytest.raises(KafkalabError, match="HTTP 401, invalid_client") as raised:
        tokens.token(read_security(config(tmp_path, issuer, spelling, "hunter3")).token, "broker")
    assert "hunter3" not in str(raised.value)


@pytest.mark.parametrize(
    "login",
    [
        "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;",
        "sasl.mechanism=OAUTHBEARER\n"
        "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
    ],
)
def test_iam_signs_for_the_brokers_region_with_the_credentials_at_hand(tmp_path, monkeypatch, login):
    monkeypatch.setattr(tokens, "_kept", {})
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    (file := tmp_path / "client.properties").write_text(f"security.protocol=SASL_SSL\n{login}")
    security = read_security(file)
    token = tokens.token(security.token, "b-1.shop.abc.c2.kafka.eu-west-1.amazonaws.com")
    signed = urlsplit(base64.urlsafe_b64decode(f"{token}==").decode())
    query = parse_qs(signed.query)
    assert (security.mechanism, query["Action"]) == ("OAUTHBEARER", ["kafka-cluster:Connect"])
    assert query["X-Amz-Credential"][0].split("/")[::2] == ["AKIDEXAMPLE", "eu-west-1", "aws4_request"]


@pytest.mark.kafka
@pytest.mark.slow
def test_a_real_broker_admits_the_audit_with_a_token_for_it_and_no_other(tmp_path, issuer):
    picker, version = PortPicker(is_free, familiar=False, among=SPARE), "4.3.2"
    client, inner, controller = (f"127.0.0.1:{picker.pick('')}" for _ in range(3))
    own = "listener.name.client.oauthbearer.sasl."
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "listeners": f"CLIENT://{client},INNER://{inner},CONTROLLER://{controller}",
        "listener.security.protocol.map": "CLIENT:SASL_PLAINTEXT,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "INNER",
        "controller.listener.names": "CONTROLLER",
        "log.dirs": tmp_path / "data",
        "log.cleaner.dedupe.buffer.size": 2**21,
        "offsets.topic.replication.factor": 1,
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{own}jaas.config": f"{MODULE};",
        f"{own}server.callback.handler.class": "org.apache.kafka.common.security.oauthbearer."
        "OAuthBearerValidatorCallbackHandler",
        "sasl.oauthbearer.jwks.endpoint.url": issuer,
        "sasl.oauthbearer.expected.audience": "kafka",
    }
    (file := tmp_path / "server.properties").write_text(configuration.properties(settings))
    (tmp_path / "data").mkdir()
    configuration.write_identity(tmp_path / "data", "a2Fma2FsYWItY2x1c3Rlcg", 1)
    jars.fetch(version, print, {})
    allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={issuer}"
    with (log := tmp_path / "log").open("w") as output:
        broker = subprocess.Popen(
            jvm.command(version, [allowed], jvm.KAFKA, str(file)), stdout=output, stderr=output
        )

    def audit(*spelling, **values):
        login = config(tmp_path, issuer, *spelling, **values)
        done = kafkalab("audit", "--bootstrap-server", client, "--command-config", login, "--json")
        assert "eyJ" not in done.stdout + done.stderr and SECRET not in done.stdout + done.stderr
        return done

    try:
        wait_until(
            "the broker", lambda: None if "Server started" in log.read_text() else log.read_text()[-900:], 90
        )
        for spelling in SPELLINGS:
            assert json.loads(audit(spelling).stdout)["brokers"] == 1
        refused = audit(scope="another-service")
        assert refused.returncode == 3 and "token" in refused.stderr, refused.stderr
    finally:
        broker.kill()
        broker.wait()

"""A server on loopback that admits clients as a Kafka listener does. It proves nothing of Kafka."""

import base64
import hashlib
import hmac
import socket
import ssl
import struct
import threading
from contextlib import suppress

from kafka.protocol.metadata import ApiVersionsResponse, MetadataResponse
from kafka.protocol.producer import ProduceRequest, ProduceResponse
from kafka.protocol.sasl import (
    SaslAuthenticateRequest,
    SaslAuthenticateResponse,
    SaslHandshakeRequest,
    SaslHandshakeResponse,
)

PRODUCE, METADATA, HANDSHAKE, VERSIONS, AUTHENTICATE = 0, 3, 17, 18, 36


class SecuredBroker:
    """It leads the one partition of topic `orders`. `asked` lists each request's API key."""

    def __init__(self, tls=None, mechanism=None, user="app", password="secret", lifetime_ms=0, handshake=1):
        self.tls, self.mechanism, self.user, self.password = tls, mechanism, user, password
        self.lifetime_ms, self.asked, self.batches = lifetime_ms, [], []
        self.offers = {PRODUCE: 7, 1: 4, METADATA: 4, HANDSHAKE: handshake, VERSIONS: 3}
        if handshake:
            self.offers[AUTHENTICATE] = 1
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = self.advertised = self._listener.getsockname()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError, struct.error), client:
            if self.tls:
                client = self.tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
                try:
                    client.do_handshake()
                except ssl.SSLError:
                    client.shutdown(socket.SHUT_WR)  # a reset could overtake the alert
                    while client.recv(4096):
                        pass
            with client, client.makefile("rb") as stream:
                self._converse(client, stream)

    def _converse(self, client, stream):
        admitted, login, raw, greeted = not self.mechanism, None, False, False
        while (size := struct.unpack(">i", stream.read(4))[0]) < 100 << 20:
            frame = stream.read(size)
            if raw:
                token, admitted = login.send(frame)
                if token is None:
                    return
                client.sendall(struct.pack(">i", len(token)) + token)
                raw = not admitted
                continue
            key, version, number = struct.unpack_from(">hhi", frame)
            self.asked.append(key)
            if key == VERSIONS and (admitted or not greeted):
                greeted = True
                offered = [ApiVersionsResponse.ApiVersion(api, 0, most) for api, most in self.offers.items()]
                answer = ApiVersionsResponse(version=version, api_keys=offered)
            elif key == HANDSHAKE:
                wanted = SaslHandshakeRequest.decode(frame, version=version, header=True).mechanism
                code = 34 if not self.mechanism else 33 * (wanted != self.mechanism)
                offered = [self.mechanism] if self.mechanism else []
                answer = SaslHandshakeResponse(version=version, error_code=code, mechanisms=offered)
                next(login := self._login())
                raw = version == 0 and not code
            elif key == AUTHENTICATE:
                request = SaslAuthenticateRequest.decode(frame, version=version, header=True)
                token, admitted = login.send(bytes(request.auth_bytes))
                answer = SaslAuthenticateResponse(
                    version=version,
                    error_code=58 * (token is None),
                    error_message=None,
                    auth_bytes=token or b"",
                    # As Kafka does. Told sooner, librdkafka may log in again in mid-login, and crash.
                    session_lifetime_ms=self.lifetime_ms if admitted else 0,
                )
            elif not admitted or b"hang up" in frame:
                return
            elif not (answer := self._metadata(version) if key == METADATA else self._append(frame, version)):
                continue
            answer.with_header(correlation_id=number)
            client.sendall(answer.encode(framed=True, header=True))

    def _login(self):
        """Takes the client's tokens. Gives the answer to each, None to refuse, and whether the client is in."""
        first = (yield).decode()
        if self.mechanism == "PLAIN":
            right = first.split("\0")[1:] == [self.user, self.password]
            yield (b"" if right else None), right
        digest, bare = f"sha{self.mechanism[-3:]}", first.split(",", 2)[2]
        sent = dict(part.split("=", 1) for part in bare.split(","))
        challenge = f"r={sent['r']}more,s={base64.b64encode(b'salt').decode()},i=4096"
        final, proof = (yield challenge.encode(), False).decode().split(",p=")
        salted = hashlib.pbkdf2_hmac(digest, self.password.encode(), b"salt", 4096)
        said, key = f"{bare},{challenge},{final}".encode(), hmac.digest(salted, b"Client Key", digest)
        signature = hmac.digest(hashlib.new(digest, key).digest(), said, digest)
        right = base64.b64decode(proof) == bytes(a ^ b for a, b in zip(key, signature, strict=True))
        right &= sent["n"].replace("=2C", ",").replace("=3D", "=") == self.user
        own = hmac.digest(hmac.digest(salted, b"Server Key", digest), said, digest)
        yield (b"v=" + base64.b64encode(own) if right else None), right

    def _metadata(self, version):
        topic = MetadataResponse.MetadataResponseTopic
        led = topic.MetadataResponsePartition(
            partition_index=0, leader_id=1, replica_nodes=[1], isr_nodes=[1]
        )
        host, port = self.advertised
        return MetadataResponse(
            version=version,
            brokers=[MetadataResponse.MetadataResponseBroker(node_id=1, host=host, port=port, rack=None)],
            cluster_id="fake",
            controller_id=1,
            topics=[topic(name="orders", partitions=[led])],
        )

    def _append(self, frame, version):
        request = ProduceRequest.decode(frame, version=version, header=True)
        offset = sum(int.from_bytes(batch[57:61]) for batch in self.batches)
        self.batches.append(bytes(request.topic_data[0].partition_data[0].records))
        topic = ProduceResponse.TopicProduceResponse
        written = topic(
            name="orders", partition_responses=[topic.PartitionProduceResponse(base_offset=offset)]
        )
        return ProduceResponse(version=version, responses=[written]) if request.acks else None

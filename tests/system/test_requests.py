"""What the sender and the sinks make of a server's answers."""

import socket
import threading
import time
from contextlib import suppress

import pytest

from kafkalab.system.surroundings import request


@pytest.fixture
def serving():
    """Gives the URL of a server that sends these pieces, a moment apart, and the requests that it got."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        got = []

        def answer(pieces):
            with suppress(OSError):
                while True:
                    with server.accept()[0] as client:
                        got.append(b"")
                        while not got[-1].endswith(b"body"):
                            got[-1] += client.recv(9999)
                        for piece in pieces:
                            client.sendall(piece)
                            time.sleep(0.05)

        def start(*pieces):
            threading.Thread(target=answer, args=(pieces,), daemon=True).start()
            return f"http://127.0.0.1:{server.getsockname()[1]}/", got

        yield start


@pytest.mark.parametrize(
    ("pieces", "ok", "code"),
    [
        ([b"HTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\n", b"o", b"k"], True, 201),
        ([b"HTTP/1.1 307 Elsewhere\r\nLocation: /again\r\nContent-Length: 0\r\n\r\n"], False, 307),
        ([b"HTTP/1.1 503 Busy\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n"], False, 503),
        ([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf of the rows"], False, None),
        ([b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"], False, None),
        ([], False, None),
    ],
)
def test_an_input_is_sent_once_and_half_an_answer_is_none(serving, pieces, ok, code):
    url, got = serving(*pieces)
    reply = request(url, {}, 30, b"body")
    assert (reply.ok, reply.code, reply.reached, len(got)) == (ok, code, True, 1)


def test_an_answer_that_trickles_is_given_up(serving):
    url, _ = serving(b"HTTP/1.1 200 OK\r\n\r\n", *[b"."] * 2000)
    assert request(url, {}, 0.5, b"body").code is None


def test_a_closed_port_has_certainly_seen_nothing():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert not request(f"http://127.0.0.1:{unused.getsockname()[1]}/", {}, 5, b"body").reached

"""What the shop's three programs share."""

import json
import os
import signal
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MISTAKES = ("answer-early", "commit-early", "insert-twice", "dual-write", "give-up")
MADE = os.environ.get("SHOP_MISTAKE", "").replace(",", " ").split()
if set(MADE) - set(MISTAKES):
    sys.exit(f"SHOP_MISTAKE must list some of: {', '.join(MISTAKES)}")

TOPIC = "orders"
# A secured lab sets these, as KAFKA_SECURITY_PROTOCOL and so on.
_SECURITY = ["security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location"]
KAFKA = {
    "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    **{name: value for name in _SECURITY if (value := os.getenv(f"KAFKA_{name.upper().replace('.', '_')}"))},
    # These only make the example find a new leader sooner.
    "reconnect.backoff.max.ms": 500,
    "topic.metadata.refresh.interval.ms": 2000,
    "metadata.max.age.ms": 900000,
}


def insert(port: int, tables: list[str], ids: list[str]) -> bool:
    """Whether the database has stored the rows. It does so in one transaction."""
    rows = {"tables": tables, "ids": ids, "unless_there": "insert-twice" not in MADE}
    try:
        with closing(HTTPConnection(os.getenv("SHOP_DB_HOST", "127.0.0.1"), port, timeout=30)) as connection:
            connection.request("POST", "/", json.dumps(rows).encode())
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


class Handler(BaseHTTPRequestHandler):
    def read(self) -> bytes:
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, status: int, text: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        """Only errors are printed."""


def serve(port: int, handler: type[Handler]) -> None:
    """Until SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer((os.getenv("SHOP_BIND", "127.0.0.1"), port), handler).serve_forever()

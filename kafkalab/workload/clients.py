"""The settings that every librdkafka client of the lab shares."""

import logging
import socket
from pathlib import Path
from typing import Any

from kafkalab.spec.security import Security


def client_settings(
    bootstrap: str, log: Path | None = None, security: Security | None = None
) -> dict[str, Any]:
    """librdkafka would flood the terminal, so its log goes to a file or nowhere."""
    logger = logging.Logger("librdkafka")
    logger.addHandler(_Appender(log) if log else logging.NullHandler())
    return {
        "bootstrap.servers": bootstrap,
        "client.id": "kafkalab",
        "logger": logger,
        "broker.address.family": _address_family(),
        "allow.auto.create.topics": False,
        "reconnect.backoff.ms": 50,
        "reconnect.backoff.max.ms": 250,
        "retry.backoff.max.ms": 250,
        "topic.metadata.refresh.interval.ms": 2000,
        "metadata.max.age.ms": 900_000,
        "socket.timeout.ms": 6000,
        "socket.connection.setup.timeout.ms": 3000,
        "socket.nagle.disable": True,
        **(security.librdkafka_settings() if security else {}),
    }


def without_security(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in settings.items() if not key.startswith(("security.", "sasl.", "ssl."))
    }


def _address_family() -> str:
    """IPv4, or `localhost` is tried at ::1 too. But with only loopback, glibc then refuses even 127.0.0.1."""
    try:
        socket.getaddrinfo("127.0.0.1", None, socket.AF_INET, flags=socket.AI_ADDRCONFIG)
    except OSError:
        return "any"
    return "v4"


class _Appender(logging.Handler):
    """It holds no file open, so that nobody has to close it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.setFormatter(logging.Formatter("[%(asctime)s] %(levelname)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(self.format(record) + "\n")
        except OSError:
            pass  # the history reports a full disk

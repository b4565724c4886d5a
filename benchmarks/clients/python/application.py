"""What the three Python programs share: arguments, values, the account, and stopping."""

import argparse
import logging
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator

parser = argparse.ArgumentParser()
parser.add_argument("roles", nargs="+", choices=["produce", "consume", "transact"])
parser.add_argument("--group", default="readers")
parser.add_argument("--safe", action="store_true", help="acks=all and idempotence")
parser.add_argument("--account", type=argparse.FileType("a", 1), help="a file for the delivered values")
options = parser.parse_intermixed_args()

SERVERS = os.environ.get("KAFKA_BOOTSTRAP_SERVERS") or parser.error("set KAFKA_BOOTSTRAP_SERVERS")
TOPIC = os.environ.get("KAFKALAB_TOPIC") or parser.error("set KAFKALAB_TOPIC")
PAUSE = 0.02

logging.basicConfig(format="%(asctime)s %(name)s %(message)s")
log = logging.getLogger("application")
stopping = threading.Event()


def values() -> Iterator[str]:
    while not stopping.is_set():
        yield str(uuid.uuid4())


def report(value: str, error: object = None) -> None:
    if error is not None:
        log.error("send of %s failed: %r", value, error)
    elif options.account:
        options.account.write(f"{value}\n")


def persist(role: Callable[[], None]) -> None:
    """Some clients cannot be made while the cluster is down."""
    while not stopping.is_set():
        try:
            role()
        except Exception:
            log.exception("the client failed")
            stopping.wait(1)


def run(**roles: Callable[[], None]) -> None:
    if lacking := set(options.roles) - roles.keys():
        parser.error(f"this program cannot {min(lacking)}")
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    threads = [threading.Thread(target=persist, args=[roles[name]]) for name in set(options.roles)]
    for thread in threads:
        thread.start()
    while not stopping.is_set():
        time.sleep(0.05)
    deadline = time.monotonic() + 5
    for thread in threads:
        thread.join(deadline - time.monotonic())
    os._exit(0)  # An ordinary exit would wait for a client that is still flushing.

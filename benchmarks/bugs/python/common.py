"""What the Python programs share. They run on Python 3.8 and later."""

import logging
import os
import signal
import threading
import uuid

SERVERS = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
TOPIC = os.environ.get("KAFKALAB_TOPIC", "orders")
INSTANCE = os.environ.get("KAFKALAB_INSTANCE", "1")
GROUP = f"{TOPIC}-readers"
PAUSE = 0.03

logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s %(message)s")
log = logging.getLogger("program")
over = threading.Event()


def stop(*_):
    """Asks the loops to end, and leaves after 5 s if a client does not close."""
    over.set()
    timer = threading.Timer(5, os._exit, [0])
    timer.daemon = True
    timer.start()


def unique():
    return uuid.uuid4().hex.encode()


def side_by_side(*jobs):
    """Runs each job in a thread. An error that a job does not handle ends the process."""

    def guarded(job):
        try:
            job()
        except Exception:
            log.exception("%s died", job.__name__)
            os._exit(1)

    threads = [threading.Thread(target=guarded, args=[job]) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


signal.signal(signal.SIGTERM, stop)

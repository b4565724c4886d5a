"""Every broker's own view, ten times a second, or less often if it is large."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence

from kafkalab.cluster import viewing
from kafkalab.cluster.handshakes import NotAdmitted
from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.spec.ports import Address
from kafkalab.spec.views import View

INTERVAL = 0.1
TIMEOUT = 2.0
# An older view says nothing of the present.
FRESH = 2.5
# The share of one core that all the watching may take here. Answering costs the brokers about twice as much,
# and on a small machine an observer that asks without pause starves the cluster that it watches.
_BUDGET = 0.12


def slack(view: View) -> float:
    """The seconds that a large view adds to TIMEOUT and FRESH: 4 for 12 brokers with 1,000 partitions."""
    return len(view.brokers) * len(view.partitions) / 3000


class Observer:
    """One thread and one deadline per broker, so that a frozen broker hides no other."""

    def __init__(
        self,
        topics: Sequence[str] | None,
        on_view: Callable[[int, View | None], None] = lambda *_: None,
        interval: Callable[[], float] = lambda: INTERVAL,
    ) -> None:
        self.topics, self._on_view, self._interval = topics, on_view, interval
        self._recent: dict[int, deque[View]] = {}
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._over = threading.Event()

    def watch(self, broker: int, address: Address) -> None:
        with self._lock:
            if broker in self._recent:
                return
            self._recent[broker] = kept = deque[View](maxlen=20)
        thread = threading.Thread(target=self._watch, args=(broker, address, kept), daemon=True)
        self._threads.append(thread)
        thread.start()

    def keep_only(self, brokers: Collection[int]) -> None:
        """Stop watching the others."""
        with self._lock:
            self._recent = {broker: kept for broker, kept in self._recent.items() if broker in brokers}

    def views(self, since: float = 0) -> dict[int, View]:
        """Each broker's latest view, if it is fresh and was asked for after `since`."""
        now = time.monotonic()
        with self._lock:
            latest = [kept[-1] for kept in self._recent.values() if kept]
        return {view.broker: view for view in latest if view.asked > max(since, now - FRESH - slack(view))}

    def views_before(self, moment: float) -> list[View]:
        with self._lock:
            found = [[view for view in kept if view.asked < moment] for kept in self._recent.values()]
        return [views[-1] for views in found if views]

    def close(self) -> None:
        self._over.set()

    def _watch(self, broker: int, address: Address, kept: deque[View]) -> None:
        with Connection(address, TIMEOUT) as connection:
            while not self._over.is_set() and self._recent.get(broker) is kept:
                began, used = time.monotonic(), time.thread_time()
                try:
                    view = viewing.view(connection, broker, self.topics)
                    connection.timeout = TIMEOUT + slack(view)
                except (NoAnswer, NotAdmitted):
                    view = None
                with self._lock:
                    if view:
                        kept.append(view)
                    else:
                        kept.clear()
                if not self._over.is_set():
                    self._on_view(broker, view)
                fair = (time.thread_time() - used) * len(self._recent) / _BUDGET
                self._over.wait(max(self._interval(), min(fair, FRESH / 2)) - (time.monotonic() - began))

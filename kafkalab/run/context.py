"""What the steps of one run share: the lab, the observer and the record of all that happens."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kafkalab.cluster import probe
from kafkalab.history import events
from kafkalab.history.recorder import Recorder
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.run.watch import Watch
from kafkalab.scenario.resolved import Scenario
from kafkalab.spec.views import Key, PartitionView, Situation, newest
from kafkalab.workload.steady import Workload
from kafkalab.workload.tracker import Tracker
from kafkalab.workload.transactional import TransactionalProducer

# No answer in this many seconds counts as stalled.
PATIENCE = 2.0


def own_group(topic: str) -> str:
    return f"{topic}-group"


@dataclass(frozen=True)
class RunContext:
    """`topic` is the lab's own, and the only one that it writes to.

    `focus` is the partition that `leader` speaks of, and `group` the one that `coordinator` does. Where there is a
    user's service, the set-up makes a new context with theirs. `origins` says where a compose file sets a setting.
    `transactions` is the lab's producer if that is transactional, and `their_ids` the service's transactional ids.
    """

    lab: LiveLab
    scenario: Scenario
    recorder: Recorder
    watch: Watch
    tracker: Tracker
    topic: str
    focus: Key
    group: str
    origins: Mapping[str, str]
    workload: Workload
    transactions: TransactionalProducer | None = None
    their_ids: Callable[[], Sequence[str]] = tuple
    _threads: list[threading.Thread] = field(default_factory=list)

    @property
    def own_group(self) -> str:
        return own_group(self.topic)

    @property
    def own_transactional_id(self) -> str:
        return f"{self.topic}-producer"

    @property
    def transactional_id(self) -> str:
        """The one that `transaction-coordinator` speaks of. A service may take a new one each time it starts."""
        return next(reversed(self.their_ids()), self.own_transactional_id)

    @property
    def injector(self) -> Injector:
        def hung(name: str) -> None:
            self.note(f"{name} did not stop within {self.lab.deadlines.stop:.0f} s, so that stop was a kill")

        return Injector(self.lab, self.record_fault, hung)

    def key(self, partition: int | None) -> Key:
        return self.focus if partition is None else (self.focus[0], partition)

    def situation(self, since: float = 0, seen_by: int | None = None) -> Situation:
        now = self.watch.situation(since)
        return now if seen_by is None else replace(now, witnesses=[seen_by])

    def partition(self, key: Key, seen_by: int | None = None) -> PartitionView | None:
        now = self.situation(seen_by=seen_by)
        return now.partition(key) or (None if seen_by else newest(now.views.values(), key))

    def write(
        self, partition: int, via: int | None, timeout: float, *, if_sent: bool = False
    ) -> probe.Attempt:
        """One Produce request for one fresh record, which is checked like any other.

        With `if_sent`, one that never left is no record: polling a dead leader would count as many refusals.
        """
        record, value = self.tracker.issue(partition, producer=0)
        # acks=0 has no answer to show.
        acks = "all" if self.scenario.producer.acks_in_force == "all" else "1"
        attempt = probe.NO_LEADER
        if via is not None:
            address = self.lab.addresses("client")[via]
            attempt = probe.produce(address, (self.topic, partition), value, acks, timeout, value.rstrip())
        if if_sent and attempt.outcome == "refused" and not attempt.code:
            self.tracker.withdraw(record)
        else:
            self.tracker.settle(record, attempt.outcome, attempt.offset, via, attempt.error)
        return attempt

    def own_partition(self, partition: int | None) -> int:
        """The partition of the lab's topic that stands for a step's. Of a user's topic it mirrors only one."""
        topic, number = self.key(partition)
        return number if topic == self.topic else 0

    def own_leader(self, partition: int, seen_by: int | None = None) -> int | None:
        seen = self.partition((self.topic, partition), seen_by)
        return seen.leader if seen else None

    def in_background(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=work, daemon=True)
        self._threads[:] = [*(old for old in self._threads if old.is_alive()), thread]
        thread.start()

    def finish_background(self) -> None:
        """A probe that was acknowledged after the final read would look lost."""
        for thread in self._threads:
            thread.join()

    def pause(self, seconds: float, meanwhile: Callable[[], object]) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            meanwhile()
            time.sleep(min(left, 0.1))

    def note(self, text: str) -> None:
        self.recorder.add(events.Note(self.recorder.now(), text))

    def record_fault(
        self, action: str, nodes: Sequence[str], peers: Sequence[str] = (), manner: str = "", at: float = 0
    ) -> None:
        self.recorder.add(events.Fault(at or self.recorder.now(), action, tuple(nodes), tuple(peers), manner))

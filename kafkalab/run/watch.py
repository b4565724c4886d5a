"""Following a lab, and turning what changes into events."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence

from kafkalab.cluster.observer import INTERVAL, Observer
from kafkalab.history import events
from kafkalab.lab.live import LiveLab
from kafkalab.spec.views import Key, PartitionView, Situation, View
from kafkalab.workers import Worker

Brokers = tuple[int, ...]

# While a node starts no expectation is being judged, and the processor is better left to that node.
_INTERVAL_IN_A_START = 0.3


class Watch:
    """`clock` turns a monotonic time into an event's. With `topics` None it follows them all."""

    def __init__(
        self,
        lab: LiveLab,
        topics: Sequence[str] | None,
        emit: Callable[[events.Event], None],
        clock: Callable[[float], float],
    ) -> None:
        self._lab, self._emit, self._clock = lab, emit, clock
        self._observer = Observer(topics, self._on_view, self._interval)
        self._last: dict[int, View | None] = {}
        self._marks: dict[Key, list[tuple[int, float]]] = {}
        self._controller: tuple[float, str | None] | None = None
        self.follow_brokers()
        self.worker = Worker("follow the controller", self._follow_controller)

    @property
    def controller_asked(self) -> float:
        return self._controller[0] if self._controller else 0

    def follow_brokers(self) -> None:
        self._observer.keep_only(addresses := self._lab.addresses())
        for broker, address in addresses.items():
            self._observer.watch(broker, address)

    def follow(self, topics: Sequence[str]) -> None:
        """These too, from now on."""
        if (known := self._observer.topics) is not None:
            self._observer.topics = list(dict.fromkeys([*known, *topics]))

    def situation(self, since: float = 0) -> Situation:
        """Only views that were asked for after `since` count."""
        lab, controller = self._lab, self._controller[1] if self._controller else None
        earlier = self._observer.views_before(time.monotonic() - 1)
        views = self._observer.views(since)
        return Situation(
            lab.spec, views, lab.witnesses(controller), tuple(lab.state.down), controller, earlier
        )

    def readable_at(self, key: Key, offset: int) -> float | None:
        """When the high watermark was seen to pass this offset."""
        marks = self._marks.get(key, [])
        index = bisect_left(marks, (offset + 1,))
        return marks[index][1] if index < len(marks) else None

    def close(self) -> None:
        self.worker.close()
        self._observer.close()

    def _interval(self) -> float:
        return _INTERVAL_IN_A_START if self._lab.starting else INTERVAL

    def _follow_controller(self) -> None:
        asked, views = time.monotonic(), self._observer.views()
        if views or not self._lab.spec.uses_zookeeper or self._controller:
            controller = self._lab.quorum(views).controller
            if self._controller is None or controller != self._controller[1]:
                self._emit(events.Controller(self._clock(time.monotonic()), controller))
            self._controller = (asked, controller)
        time.sleep(2 * self._interval())

    def _on_view(self, broker: int, view: View | None) -> None:
        t, first, last = self._clock(time.monotonic()), broker not in self._last, self._last.get(broker)
        self._last[broker] = view
        if first or (view and view.brokers) != (last and last.brokers):
            self._emit(events.Members(t, broker, view.brokers if view else None))
        for (topic, number), now in view.partitions.items() if view else ():
            before = last.partitions.get((topic, number)) if last else None
            if before is None or _metadata(now) != _metadata(before):
                self._emit(events.Seen(t, broker, topic, number, *_metadata(now)))
            if _offsets(now) != _offsets(before):
                self._emit(events.Offsets(t, broker, topic, number, *_offsets(now)))
                if now.high_watermark is not None:
                    self._note_mark((topic, number), now.high_watermark, t)

    def _note_mark(self, key: Key, mark: int, t: float) -> None:
        marks = self._marks.setdefault(key, [])
        if marks and mark < marks[-1][0]:  # an unclean election
            marks = self._marks[key] = [earlier for earlier in marks if earlier[0] <= mark]
        if not marks or mark > marks[-1][0]:
            marks.append((mark, t))


def _metadata(view: PartitionView) -> tuple[int | None, int, Brokers, Brokers, Brokers | None]:
    return view.leader, view.epoch, view.replicas, view.isr, view.elr


def _offsets(view: PartitionView | None) -> tuple[int | None, int | None]:
    return (view.log_end, view.high_watermark) if view else (None, None)

"""The signs that a user's service is at work. Each is marked, and then asked whether it has moved since."""

from collections.abc import Sequence
from typing import Protocol

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import KafkaRefusal
from kafkalab.run.client.ids import IdFile
from kafkalab.run.stage import Stage
from kafkalab.verdict.views import Key, newest
from kafkalab.waiting import wait_until
from kafkalab.workload.consumer import GroupConsumer


class Sign(Protocol):
    name: str
    absent: str  # "wrote nothing to orders"
    stopped: str
    resumed: str

    def mark(self) -> None: ...

    def moved(self) -> bool: ...


def log_ends(stage: Stage, topics: Sequence[str]) -> dict[Key, int]:
    """Where every partition's leader has got to. No answer must not pass for an empty log, so it waits."""
    ends: dict[Key, int] = {}

    def unknown() -> str | None:
        nonlocal ends
        ends, whole = _known_ends(stage, topics)
        return None if whole else "a leader does not answer"

    wait_until(f"the end of {', '.join(topics)}", unknown, stage.lab.within, 0.1)
    return ends


def _known_ends(stage: Stage, topics: Sequence[str]) -> tuple[dict[Key, int], bool]:
    views = stage.lab.views(topics)
    keys = {key for view in views.values() for key in view.partitions}
    ends = {}
    for key in keys:
        seen = newest(views.values(), key)
        if seen and seen.leader in views and seen.log_end is not None:
            ends[key] = seen.log_end
    return ends, bool(views) and len(ends) == len(keys)


class Writes:
    """On the lab's own topic, `consumer` tells the user's records from the lab's."""

    def __init__(self, stage: Stage, topic: str, consumer: GroupConsumer | None = None) -> None:
        self._stage, self._topic, self._consumer = stage, topic, consumer
        self.name = f"writes to {topic}"
        self.absent = f"wrote nothing to {topic}"
        self.stopped = f"stopped writing to {topic}"
        self.resumed = f"writes to {topic} again after recovery"
        self._marks: dict[Key, int] = {}

    def mark(self) -> None:
        self._marks = log_ends(self._stage, [self._topic])

    def growth(self) -> dict[Key, int]:
        if self._consumer:
            ends = {
                (self._topic, number): offset + 1 for number, offset in dict(self._consumer.foreign).items()
            }
        else:
            ends, _ = _known_ends(self._stage, [self._topic])
        grown = {key: end - self._marks.get(key, 0) for key, end in ends.items()}
        return {key: records for key, records in grown.items() if records > 0}

    def moved(self) -> bool:
        return bool(self.growth())


class Commits:
    def __init__(self, stage: Stage, group: str, topics: Sequence[str]) -> None:
        self._stage, self._group, self._topics = stage, group, topics
        self.name = f"commits of {group}"
        self.absent = f"committed nothing on {', '.join(topics)} as the group {group}"
        self.stopped = f"stopped committing as the group {group}"
        self.resumed = f"has caught up as the group {group} after recovery"
        self._marks: dict[Key, int] | None = None

    def mark(self) -> None:
        self._marks = self._committed()

    def moved(self) -> bool:
        now = self._committed()
        if self._marks is None:
            self._marks = now
        return any(offset > (self._marks or {}).get(key, 0) for key, offset in (now or {}).items())

    def behind(self, starts: dict[Key, int], ends: dict[Key, int]) -> str | None:
        """What the group still lacks of the topics that it reads."""
        now = self._committed()
        if not now:
            return "its offsets cannot be read"
        read = {topic for topic, _ in now}
        # A transaction's last offset is a marker, which no consumer commits past.
        lag = {
            key: end - 1 - now.get(key, 0)
            for key, end in ends.items()
            if key[0] in read and end > starts.get(key, 0)
        }
        worst = max(lag, key=lag.__getitem__, default=None)
        return (
            f"it is {lag[worst] + 1:,} records behind on partition {worst[1]} of {worst[0]}"
            if worst and lag[worst] > 0
            else None
        )

    def _committed(self) -> dict[Key, int] | None:
        try:
            offsets = self._stage.lab.coordinators.committed(self._group)
        except (KafkaRefusal, NoAnswer):
            return None
        return {key: offset for key, offset in offsets.items() if key[0] in self._topics}


class Lines:
    def __init__(self, file: IdFile) -> None:
        self._file, self._size = file, 0
        self.name = f"ids in {file.path.name}"
        self.absent = f"added no id to {file.path.name}"
        self.stopped = f"stopped adding ids to {file.path.name}"
        self.resumed = f"adds ids to {file.path.name} again after recovery"

    def mark(self) -> None:
        self._size = self._file.size()

    def moved(self) -> bool:
        return self._file.size() != self._size

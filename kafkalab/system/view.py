"""All that those who follow a service know of the run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from kafkalab.history.events import Note
from kafkalab.history.recorder import Recorder
from kafkalab.lab.live import LiveLab
from kafkalab.spec.masking import Mask
from kafkalab.spec.views import Key, Situation, newest
from kafkalab.waiting import wait_until


class Observed(Protocol):
    def follow(self, topics: Sequence[str]) -> None: ...

    def situation(self) -> Situation: ...

    def readable_at(self, key: Key, offset: int) -> float | None: ...


@dataclass(frozen=True)
class Mark:
    """A moment, as a second of the run and as the end of each partition. What lies beyond it was written later."""

    at: float
    ends: Mapping[Key, int]


@dataclass(frozen=True)
class ClusterView:
    """`topic` is the lab's own, and `clients` the settings for a client of the lab's.

    `is_labs` tells the lab's records by their value. `nudge` writes one if no producer of the lab's keeps doing so.
    """

    lab: LiveLab
    recorder: Recorder
    watch: Observed
    topic: str
    clients: dict[str, Any]
    mask: Mask
    is_labs: Callable[[bytes | None], bool]
    nudge: Callable[[int], object]

    def now(self) -> float:
        return self.recorder.now()

    def note(self, text: str) -> None:
        self.recorder.add(Note(self.now(), text))

    def leader(self, key: Key) -> int | None:
        seen = newest(self.lab.views([key[0]]).values(), key)
        return seen.leader if seen else None

    def mark(self, topics: Sequence[str] | None) -> Mark:
        """No answer must not pass for an empty log, so it waits for every partition's leader."""
        at = self.now()
        ends: dict[Key, int] = {}

        def unknown() -> str | None:
            views = self.lab.views(topics)
            for key in {key for view in views.values() for key in view.partitions}:
                seen = newest(views.values(), key)
                if not seen or seen.leader not in views or seen.log_end is None:
                    return "a leader does not answer"
                ends[key] = seen.log_end
            return None if views else "no broker answers"

        wait_until(f"the end of {', '.join(topics or ['every topic'])}", unknown, self.lab.within, 0.1)
        return Mark(at, ends)

"""What a step must know of the service before it changes a topic, or takes an instance out of its group."""

from collections.abc import Sequence
from itertools import chain

from kafkalab.errors import UsageError
from kafkalab.spec.views import Key
from kafkalab.system.description import Description
from kafkalab.system.patience import COURTESY, Patience
from kafkalab.system.recovery.habits import Habits, Learner
from kafkalab.system.view import ClusterView
from kafkalab.system.witnesses.follower import Follower
from kafkalab.system.witnesses.tap import Traffic


class Upkeep:
    def __init__(
        self,
        described: Description,
        view: ClusterView,
        habits: Habits,
        traffic: Traffic,
        follower: Follower,
        learner: Learner,
        patience: Patience,
    ) -> None:
        self._described, self._view, self._habits, self._traffic = described, view, habits, traffic
        self._follower, self._learner, self._patience = follower, learner, patience

    def topic(self, focus: str) -> str:
        """The topic that feeds it, or else its busiest. Raises `UsageError` if none of its topics may change."""
        described, traffic = self._described, self._traffic
        if not (traffic.written or traffic.read):
            raise UsageError("none of your traffic passes the tap")
        for topic in sorted(traffic.written - traffic.deleted):
            if "compact" in self._view.lab.admin.topic_settings(topic)["cleanup.policy"]:
                raise UsageError(f"your service keeps its state in {topic}, which is tied to its partitions")
        read = sorted(traffic.read.intersection(self._habits.topics), key=lambda topic: topic != focus)
        topic = described.input or (described.send and described.send.topic) or next(iter(read), focus)
        if any(sink.topic == topic for sink in described.stored):
            raise UsageError(f"{topic} is where your results are stored")
        fetched = {key for key in traffic.fetched if key[0] == topic}
        if fetched and not fetched >= {
            key for key in self._follower.partitions(topic) if self._follower.reached(key)
        }:
            raise UsageError(f"your service reads only some partitions of {topic}")
        return topic

    def await_consumers(self) -> str | None:
        """Until its consumers are done with all that is written by now. Returns what one of them still lacks."""
        mark = self._view.mark(self._habits.topics)

        def lag() -> str | None:
            unread = (
                f"it has not fetched all of partition {key[1]} of {key[0]}"
                for key, end in self._traffic.fetched.items()
                if (self._follower.since(key, end)["offset"] < mark.ends.get(key, 0)).any()
            )
            return next(
                filter(None, chain((sign.behind(mark) for sign in self._learner.groups()), unread)), None
            )

        return None if self._patience.linger(lambda: not lag(), self._described.recover_within) else lag()

    def await_fetch(self, key: Key, end: int) -> bool:
        fetched = self._patience.linger(lambda: self._traffic.fetched[key] >= end, 3 * COURTESY)
        self._patience.pause(0.5)  # for the client to take in the answer
        return fetched

    def in_a_group(self, instances: Sequence[int]) -> bool:
        return any(
            each.doing == "belongs" and each.instance in instances for each in list(self._traffic.times)
        )

    def await_handover(self, instances: Sequence[int]) -> str | None:
        """Until others read what these were reading. Returns why that did not come about."""
        traffic, limit = self._traffic, self._described.recover_within

        def kept() -> list[Key]:
            own = (key for key, reader in traffic.readers.items() if reader in instances)
            return [key for key in own if len(self._follower.since(key, traffic.fetched.get(key, 0)))]

        self._patience.pause(1 + 2 * self._habits.period)  # for its partitions to get a record
        if not self._patience.linger(lambda: not kept(), limit) and (left := kept()):
            return f"no other instance read partition {left[0][1]} of {left[0][0]} in {limit:g} s (--recover-within)"
        self._patience.pause(1)  # for its successor to get ahead
        return None

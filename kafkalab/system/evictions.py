"""Ending what a dead instance leaves in Kafka: its place in a group, and its open transaction."""

from collections.abc import Iterable
from functools import partial

from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.errors import KafkaRefusal
from kafkalab.system.view import ClusterView

# The coordinator will be back. Any other refusal means that the member is gone, or cannot be removed.
_PASSING = ("COORDINATOR_NOT_AVAILABLE", "COORDINATOR_LOAD_IN_PROGRESS", "NOT_COORDINATOR")


class Evictions:
    """One thread adds members, and another keeps trying them."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._dead: list[tuple[str, str]] = []
        self._told: set[str] = set()

    def add(self, members: Iterable[tuple[str, str]]) -> None:
        """Each is a group and a member id. With Kafka's own timers the session runs its course."""
        if self._view.lab.spec.timers == "fast":
            self._dead += members

    def clear_away(self, members: Iterable[tuple[str, str]]) -> None:
        """The run is over, and the next one should not wait for these."""
        for group, member in members:
            attempt(partial(self._view.lab.coordinators.evict, group, member))

    def abort_transactions(self, ids: Iterable[str]) -> None:
        """One that the program left open would hide the next run's records for a minute."""
        for id in ids:
            attempt(partial(self._view.lab.coordinators.begin_producer, id))

    def carry_out(self) -> None:
        for group, member in list(self._dead):
            try:
                self._view.lab.coordinators.evict(group, member)
            except NoAnswer:
                continue
            except KafkaRefusal as refusal:
                if refusal.name in _PASSING:
                    continue
            else:
                self._tell(group)
            self._dead.remove((group, member))

    def _tell(self, group: str) -> None:
        if group not in self._told:
            self._told.add(group)
            self._view.note(
                f"kafkalab evicted each dead member from the group {group} at once. In production its partitions "
                "wait for the session timeout, 45 s by default, as they do with --timers kafka"
            )

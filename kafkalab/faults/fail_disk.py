"""An I/O error in one log directory. Kafka takes any such error, a full disk too, for the directory's failure."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from kafkalab.faults.base import DiskFault, Fault
from kafkalab.faults.effects import Break
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import Key


class FailDisk(DiskFault):
    """Fails the log directory that holds the topic. If that is the broker's only one, the broker exits, and
    `start` repairs it. Otherwise `restart` does.
    """

    verb = "fail_disk"
    syntax = Syntax("the running brokers of which one log directory fails")
    done = "lost a log directory"
    doing = "fail a disk of"
    states = ("running",)
    brokers_only = True
    ended_by = ("start",)
    # No `if_spare`: the disk of a broker that runs never is.
    shared: ClassVar[Mapping[str, Key]] = Fault.shared

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[Break]:
        return [Break(node, tuple(topics))]

    def describe(self) -> str:
        return f"fail a disk of {', '.join(self.target)}"

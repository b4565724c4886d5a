"""An empty disk, as after a replacement."""

from collections.abc import Iterator, Sequence

from kafkalab.faults.base import DiskFault
from kafkalab.faults.effects import Erase
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import Mention


class Wipe(DiskFault):
    verb = "wipe"
    syntax = Syntax("the stopped or killed brokers whose disks to empty")
    done = "{was} wiped"

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[Erase]:
        return [Erase(node)]

    def mentions(self) -> Iterator[Mention]:
        """By hand any node can be wiped, and in a scenario only a broker."""
        yield Mention((self.verb,), self.target, needs="broker")

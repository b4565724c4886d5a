"""An empty disk, as after a replacement."""

from collections.abc import Sequence

from kafkalab.faults.base import DiskFault
from kafkalab.faults.effects import Erase
from kafkalab.forms.step import Syntax


class Wipe(DiskFault):
    verb = "wipe"
    syntax = Syntax("the stopped or killed nodes whose disks to empty")
    done = "{was} wiped"

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[Erase]:
        return [Erase(node)]

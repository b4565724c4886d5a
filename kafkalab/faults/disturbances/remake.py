"""The topic that the service reads is deleted and made again. Its id is new, and its offsets and epochs start over."""

from typing import Literal

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import choice
from kafkalab.spec.cluster import ClusterSpec


class Remake(Disturbance):
    """The lab first stops feeding and lets your groups catch up, so the old records do not count as lost.
    Your service must read the new topic from its first record.
    """

    verb = "remake"
    syntax = Syntax("topic, to delete it and make it again", choice("what to remake", "topic"), "what")
    family = "topics"
    done = "had {manner} deleted and made again"
    fix = (
        "A client must drop a topic's old id, epochs and offsets when the topic is made again. Upgrade yours, "
        "or restart your service whenever you do that"
    )
    changes = "a topic"

    what: Literal["topic"]

    def describe(self) -> str:
        return "delete the topic, and make it again"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return "topic", {}

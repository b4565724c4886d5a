"""What a disturbance declares. Unlike other faults it is over when its step is, so no later step mends it."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from kafkalab.faults.drawing import Drawable
from kafkalab.forms.step import Step
from kafkalab.forms.targets import Mention
from kafkalab.forms.values import SWITCH, Key
from kafkalab.spec.cluster import ClusterSpec


class Disturbance(Step, Drawable):
    shared: ClassVar[Mapping[str, Key]] = {
        "optional": Key(SWITCH, "true to skip the step if it does not suit the cluster or your service"),
        **Step.shared,
    }
    # What `explore --faults` calls it and its like.
    family: ClassVar[str]
    # The report's words, after the brokers' names or "The cluster". {manner} is what the run recorded of it.
    done: ClassVar[str]
    # What helps a service that stops working after it.
    fix: ClassVar[str] = ""
    # What it changes for good, so that it is not played on a lab of the user's.
    changes: ClassVar[str] = ""
    # Such a one has no family, since `explore` plays only on labs of its own.
    needs_kubernetes: ClassVar[bool] = False

    optional: bool = False

    def describe(self) -> str:
        raise NotImplementedError

    def mentions(self) -> Iterator[Mention]:
        yield from ()

    @classmethod
    def unfit(cls, spec: ClusterSpec) -> tuple[str, str] | None:
        """Why it cannot be made on this cluster, and the fix."""
        return None

    @classmethod
    def ruled_out(cls, spec: ClusterSpec) -> str | None:
        return complaint[0] if (complaint := cls.unfit(spec)) else None

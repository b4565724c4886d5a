"""What a step at one request declares. It puts one rule into the tap, and is done when that has had its hits."""

from collections.abc import Mapping
from typing import ClassVar

from kafkalab.forms.step import Waiting
from kafkalab.forms.values import SWITCH, Key
from kafkalab.spec.request_names import RuleAction


class RequestStep(Waiting):
    shared: ClassVar[Mapping[str, Key]] = {
        "overlap": Key(SWITCH, "true to be in force from the start of the step above, which provokes it"),
        **Waiting.shared,
    }
    action: ClassVar[RuleAction]
    # The report's words. {requests} is such as "2 Produce requests", and {was} is "was" or "were".
    # With none, the step only watches, and is no fault.
    done: ClassVar[str] = ""

    request: str
    overlap: bool = False

    @property
    def awaited(self) -> str:
        return self.request

    @property
    def hits(self) -> int:
        """How many requests it waits for."""
        return 1

    @property
    def seconds(self) -> float | None:
        """With this, it takes every such request for that long after the first."""
        return None

    @property
    def error(self) -> str | None:
        return None

    def describe(self) -> str:
        return f"{self.verb} {self.request}"

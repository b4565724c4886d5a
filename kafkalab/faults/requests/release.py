"""Delivers a held request on its old connection, and waits for the broker's answer, which no client hears."""

from collections.abc import Iterator
from typing import ClassVar

from kafkalab.forms.step import Flaw, Placed, Syntax
from kafkalab.forms.targets import NAME


class Release(Placed):
    """The step shows the broker's answer. It belongs in the same list of steps as its `hold`."""

    verb = "release"
    syntax = Syntax("the name of the held request to deliver", NAME, "held")
    done: ClassVar[str] = "the held {request} request was delivered"

    held: str

    def flaws(self) -> Iterator[Flaw]:
        """It waits for the broker, so `within` and `optional` need no `at`."""
        return (flaw for flaw in super().flaws() if flaw.key == "after")

    def describe(self) -> str:
        return f"release {self.held}"

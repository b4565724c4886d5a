"""A fault at single requests of your own clients."""

from contextlib import suppress
from typing import Self

from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.run.steps.rules import ActiveRule


class RequestFault:
    """It is in force from the call that made it, until it has had its hits or is ended. `Lab.heal` ends it too.

    A `with` block waits for its hits as it ends, so that a test cannot pass without having met the fault.
    """

    def __init__(self, active: ActiveRule, timeout: float) -> None:
        self._active, self._timeout = active, timeout

    def __repr__(self) -> str:
        return f"<RequestFault {self._active.rule.action} {self._active.rule.request}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self.wait()
        finally:
            with suppress(LabError):  # a dead tap has no rules
                self.end()

    @property
    def hits(self) -> int:
        """How many requests it has met so far."""
        return len(self._active.hits)

    def wait(self) -> None:
        """Until it has had its hits. Raises `WaitTimeout` when the next one does not come in time."""
        if lack := self._active.wait(0 if self._active.over else self._timeout):
            raise WaitTimeout(
                "the fault was ended before its requests came" if self._active.over else lack,
                "it acts on your own clients, and never on those of kafkalab, such as Topic.produce",
            )

    def release(self) -> str | None:
        """Deliver the held request, once it has come. Returns the broker's error, or None if it was accepted.

        Raises `LabError` if the broker gives no answer.
        """
        if self._active.rule.action != "hold" or self._active.over:
            raise UsageError("no request is held here", "release what Lab.hold returned, and only once")
        self.wait()
        answer = self._active.release(self._timeout)
        if answer is None:
            raise LabError(
                f"the broker did not answer the held {self._active.rule.request} request",
                "it may have closed that connection, and a write with acks=0 has no answer",
            )
        return answer.error

    def end(self) -> None:
        """A request that is still held is dropped."""
        self._active.end()

"""Waiting for the user's service, and giving up on it."""

from collections.abc import Callable
from typing import NoReturn

from kafkalab.errors import WaitTimeout
from kafkalab.history.events import Event
from kafkalab.history.recorder import Recorder
from kafkalab.waiting import wait_until

# Seconds for what may rightly never come: a line in a buffered file, or a client leaving a deposed leader.
COURTESY = 10.0


class GaveUp(Exception):
    """Their service failed or was idle, which the history says by now. The rest of the steps would prove nothing."""


class Patience:
    """`meanwhile` is called while time passes, and may give up. `symptoms` are recorded when anybody does."""

    def __init__(
        self, recorder: Recorder, meanwhile: Callable[[], None], symptoms: Callable[[], Event]
    ) -> None:
        self._recorder, self._meanwhile, self._symptoms = recorder, meanwhile, symptoms
        self.gave_up = False

    def linger(self, done: Callable[[], object], seconds: float = COURTESY) -> bool:
        """Whether it came about in that time."""

        def waiting() -> str | None:
            if not self.gave_up:
                self._meanwhile()
            return None if done() else "not yet"

        try:
            wait_until("their service", waiting, max(seconds, 0), 0.05)
        except WaitTimeout:
            return False
        return True

    def pause(self, seconds: float) -> None:
        if seconds > 0:
            self.linger(lambda: False, seconds)

    def give_up(self, why: Event) -> NoReturn:
        self.gave_up = True
        self._recorder.add(why)
        self._recorder.add(self._symptoms())
        raise GaveUp

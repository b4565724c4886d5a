"""Waiting for the user's service, and giving up on it."""

from collections.abc import Callable
from typing import Literal, NoReturn

from kafkalab.errors import WaitTimeout
from kafkalab.history.events import ClientCheck
from kafkalab.history.recorder import Recorder
from kafkalab.waiting import wait_until

# Seconds for what may rightly never come: a line in a buffered file, or a client leaving a deposed leader.
COURTESY = 10.0


class ClientGaveUp(Exception):
    """Their service failed or was idle, which the history says by now. The rest of the steps would prove nothing."""


class Patience:
    """`who` is "your program" or "your service". `meanwhile` is called while time passes, and may give up.

    `symptoms` says what can be seen of the service when it is given up on.
    """

    def __init__(
        self,
        recorder: Recorder,
        who: str,
        meanwhile: Callable[[], None],
        symptoms: Callable[[], tuple[str, ...]],
    ) -> None:
        self._recorder, self.who, self._meanwhile, self._symptoms = recorder, who, meanwhile, symptoms
        self.gave_up = False

    def linger(self, done: Callable[[], bool], seconds: float = COURTESY) -> bool:
        """Whether it came about in that time."""

        def waiting() -> str | None:
            if not self.gave_up:
                self._meanwhile()
            return None if done() else "not yet"

        try:
            wait_until("their service", waiting, max(seconds, 0), 0.1)
        except WaitTimeout:
            return False
        return True

    def pause(self, seconds: float) -> None:
        if seconds > 0:
            self.linger(lambda: False, seconds)

    def check(
        self, name: str, status: Literal["ok", "failed", "untested", "unchecked", "warning"], text: str
    ) -> None:
        self._recorder.add(ClientCheck(self._recorder.now(), name, status, text))

    def give_up(self, name: str, status: Literal["failed", "untested"], text: str) -> NoReturn:
        self.gave_up = True
        self._recorder.add(ClientCheck(self._recorder.now(), name, status, text, evidence=self._symptoms()))
        raise ClientGaveUp

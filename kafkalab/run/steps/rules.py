"""Rules in a lab's tap, and waiting for their hits. Scenarios and the Python API both use them."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from kafkalab.errors import LabError, WaitTimeout
from kafkalab.lab.live import LiveLab
from kafkalab.proxy.tap.control import Controller
from kafkalab.proxy.tap.rules import Hit, Rule, Whose
from kafkalab.spec.request_names import RuleAction
from kafkalab.waiting import wait_until

# Short, since a request may be waiting for what comes next.
_POLL = 0.01
# The tap counts a hit a moment before it reports it.
_REPORTED_WITHIN = 2.0


class ActiveRule:
    """With `seconds`, it ends by itself that long after its first hit. `late` is what came of a released request."""

    def __init__(self, controller: Controller, rule: Rule, seconds: float | None) -> None:
        self.rule, self._controller = rule, controller
        self.hits: list[Hit] = []
        self.late: Hit | None = None
        self.over = False
        self._ending = threading.Lock()
        self._timer = threading.Timer(seconds, self._expire) if seconds else None

    def note(self, hit: Hit) -> None:
        if hit.stage != "hit":
            self.late = hit
            return
        if self._timer and not self.hits:
            self._timer.daemon = True
            self._timer.start()
        self.hits.append(hit)

    def wait(self, within: float, meanwhile: Callable[[], object] = lambda: None) -> str | None:
        """Until its hits have come, each in `within` seconds, and its time is up. Returns what did not come."""
        request, wanted = self.rule.request, self.rule.times or 1
        while (come := len(self.hits)) < wanted:
            if not self._until(lambda: len(self.hits) > come, within, meanwhile):
                if come:
                    return f"only {come:,} of {wanted:,} {request} requests came, and no more in {within:g} s"
                answered = self.rule.action in ("drop_answer", "await", "at_answer")
                return f"no {request} request {'was answered' if answered else 'came'} in {within:g} s"
        if self._timer:
            self._until(lambda: self.over, float("inf"), meanwhile)
        return None

    def release(self, within: float, meanwhile: Callable[[], object] = lambda: None) -> Hit | None:
        """Deliver the held request, and give the broker's answer if one comes."""
        self._end(self._controller.release)
        self._until(lambda: self.late is not None, within, meanwhile)
        return self.late if self.late and self.late.stage == "answered" else None

    def end(self) -> None:
        """A request that waits goes on, and one that is held is dropped."""
        self._end(self._controller.end)

    def discard(self) -> None:
        """The requests that wait are never delivered."""
        self._end(self._controller.discard)

    def forget(self) -> None:
        """The tap no longer has it."""
        self.over = True
        if self._timer:
            self._timer.cancel()

    def _end(self, order: Callable[[str], int]) -> None:
        with self._ending:
            if not self.over:
                counted = order(self.rule.id)
                deadline = time.monotonic() + _REPORTED_WITHIN
                while len(self.hits) < counted and time.monotonic() < deadline:
                    time.sleep(_POLL)
                self.forget()

    def _expire(self) -> None:
        with suppress(LabError):  # whoever waits for it finds the tap dead
            self.end()

    def _until(self, done: Callable[[], bool], seconds: float, meanwhile: Callable[[], object]) -> bool:
        def pending() -> str | None:
            if done():
                return None
            meanwhile()
            if self._controller.dead and not self.over:
                raise LabError("the lab's tap has stopped answering", "restart the lab")
            return "not yet"

        with suppress(WaitTimeout):
            wait_until(self.rule.request, pending, seconds, _POLL)
        return done()


class Rules:
    """One connection to the tap, whose rules all end with it. A lab with no tap raises NoTap.

    `on_hit` is called on another thread, before the rule has noted the hit.
    """

    def __init__(
        self, lab: LiveLab, whose: Whose, on_hit: Callable[[ActiveRule, Hit], object] = lambda *_: None
    ) -> None:
        self._whose, self._on_hit = whose, on_hit
        self._rules: dict[str, ActiveRule] = {}
        self._numbers = count(1)
        self._controller = lab.tap(self._note)

    def add(
        self,
        action: RuleAction,
        request: str,
        times: int | None = 1,
        error: str | None = None,
        seconds: float | None = None,
        *,
        ports: Sequence[int] | None = None,
        halts: bool = False,
    ) -> ActiveRule:
        number, times = str(next(self._numbers)), None if seconds else times
        rule = Rule(number, action, request, self._whose, times, error, ports, halts)
        active = self._rules[rule.id] = ActiveRule(self._controller, rule, seconds)
        self._controller.add(rule)
        return active

    def close(self) -> None:
        self._controller.close()
        for active in self._rules.values():
            active.forget()

    def _note(self, hit: Hit) -> None:
        self._on_hit(active := self._rules[hit.rule], hit)
        active.note(hit)

"""Faults at one request, and their hits."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from kafkalab.errors import UsageError, suggest
from kafkalab.spec.error_names import ERRORS
from kafkalab.spec.request_names import REFUSABLE, REQUESTS, RuleAction

Action = RuleAction
Whose = Literal["users", "lab"]
# How a rule ends. After a plain `end`, a request that waits goes on, and one that is held is dropped.
Ending = Literal["end", "release", "discard"]

# Client ids. The tap leaves the first alone. The second gives no events, but rules for `lab` hit it.
LAB_CLIENT, WORKLOAD_CLIENT = "kafkalab", "kafkalab-workload"


@dataclass(frozen=True, slots=True)
class Rule:
    """`times=None` lasts until the rule is ended. `error` is for `refuse`.

    With `ports`, it meets only connections that come from those. With `halts`, the other requests of all those
    connections wait too, from its first hit until it ends.
    """

    id: str
    action: Action
    request: str
    whose: Whose = "users"
    times: int | None = 1
    error: str | None = None
    ports: Sequence[int] | None = None
    halts: bool = False

    def __post_init__(self) -> None:
        choices: list[tuple[str, str, tuple[str, ...]]] = [
            ("action", self.action, get_args(Action)),
            ("clients", self.whose, get_args(Whose)),
            ("request", self.request, REQUESTS),
        ]
        if self.action == "refuse":
            choices += [
                ("request to refuse", self.request, REFUSABLE),
                ("error", self.error or "", (*ERRORS,)),
            ]
        for what, given, known in choices:
            if given not in known:
                raise UsageError(f'unknown {what} "{given}"', suggest(given, known))
        if self.times is not None and self.times < 1:
            raise UsageError(f"times must be at least 1, not {self.times}")


@dataclass(frozen=True, slots=True)
class Hit:
    """A rule met a request. A held one is reported again after its release, as answered or unanswered.

    `client` is the number in the events, if there are any for it. `error` is the first in the answer.
    """

    rule: str
    client: int | None
    client_id: str
    broker: int
    stage: Literal["hit", "answered", "unanswered"] = "hit"
    error: str | None = None


class Armed:
    """A rule in force."""

    def __init__(self, rule: Rule, report: Callable[[Hit], None]) -> None:
        self.rule, self.report, self.hits = rule, report, 0
        self.ends: str | None = None  # the transactional id of the EndTxn that it holds
        self._ending: Ending = "end"
        self._over, self._lock = threading.Event(), threading.Lock()

    @property
    def live(self) -> bool:
        return self.hits != self.rule.times and not self._over.is_set()

    def claim(self) -> bool:
        """Take one of its `times`."""
        with self._lock:
            claimed = self.live
            self.hits += claimed
            return claimed

    def covers(self, whose: Whose, port: int) -> bool:
        return whose == self.rule.whose and (self.rule.ports is None or port in self.rule.ports)

    def end(self, ending: Ending) -> None:
        with self._lock:
            self._ending = ending
            self._over.set()

    def wait(self) -> Ending:
        self._over.wait()
        return self._ending

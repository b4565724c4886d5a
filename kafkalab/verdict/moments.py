"""The turning points of a run."""

from dataclasses import dataclass
from math import inf
from typing import Self

from kafkalab.history.events import Fault, Phase
from kafkalab.history.loading import History


@dataclass(frozen=True)
class Moments:
    """When the first fault came and each phase began. None: it never did."""

    fault: float | None
    healing: float | None
    recovered: float | None
    read: float | None

    @classmethod
    def of(cls, history: History) -> Self:
        phases = {event.phase: event.t for event in reversed(history.of(Phase))}
        fault = next((event.t for event in history.of(Fault) if event.verb.breaks), None)
        return cls(fault, phases.get("healing"), phases.get("recovered"), phases.get("read"))

    @property
    def faulty(self) -> tuple[float, float]:
        """From the first fault to the healing. With no fault, it begins as it ends."""
        healing = inf if self.healing is None else self.healing
        return healing if self.fault is None else self.fault, healing

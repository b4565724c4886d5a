"""The lab's writes, of which a run may have a million."""

import struct
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kafkalab.history.events import Write
from kafkalab.history.rows import Rows, or_none

Outcome = Literal["acknowledged", "refused", "unknown"]
_OUTCOMES: tuple[Outcome, ...] = ("acknowledged", "refused", "unknown")
_NAMES = ["t", "id", "sent", "outcome", "partition", "producer", "offset", "broker", "error"]
_CODES = "dqdbiiqih"
_ROW, _COLUMNS = struct.Struct(f"={_CODES}"), np.dtype(list(zip(_NAMES, _CODES, strict=True)))


class Writes(Rows[Write]):
    def __init__(self) -> None:
        super().__init__(np.empty(0, _COLUMNS), self._write)
        self._added = bytearray()
        self._errors: dict[str | None, int] = {}

    def add(self, write: Write) -> None:
        offset, broker = (-1 if each is None else each for each in (write.offset, write.broker))
        error, outcome = (
            self._errors.setdefault(write.error, len(self._errors)),
            _OUTCOMES.index(write.outcome),
        )
        self._added += _ROW.pack(
            write.t, write.id, write.sent, outcome, write.partition, write.producer, offset, broker, error
        )

    def close(self) -> None:
        """Put them in time order, once all are added."""
        self.columns = np.frombuffer(self._added, _COLUMNS)
        order = np.argsort(self.columns["t"], kind="stable")
        for name in _NAMES:
            self.columns[name] = self.columns[name][order]

    def ended(self, outcome: Outcome) -> NDArray[Any]:
        return np.asarray(self.columns["outcome"] == _OUTCOMES.index(outcome))

    def times(self, outcome: Outcome | None = None, of: Literal["t", "sent"] = "t") -> NDArray[Any]:
        return self.columns[of] if outcome is None else self.columns[of][self.ended(outcome)]

    def _write(
        self, t: float, id: int, sent: float, outcome: int, partition: int, producer: int, *rest: int
    ) -> Write:
        offset, broker, error = or_none(rest[0]), or_none(rest[1]), list(self._errors)[rest[2]]
        return Write(t, id, sent, _OUTCOMES[outcome], partition, producer, offset, broker, error)

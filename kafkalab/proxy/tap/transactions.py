"""Which transactional producer a request is from, which of them have a transaction open, and how each ended."""

from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import Any, Literal

from kafkalab.proxy.tap.rules import Armed

# Once Kafka has accepted one of these, the producer's transaction is open, or is over.
_OPENING = {"Produce", "AddPartitionsToTxn", "AddOffsetsToTxn", "TxnOffsetCommit"}
_ENDING = {"EndTxn", "InitProducerId"}
OF_TRANSACTIONS = _OPENING | _ENDING


def transactional_id(request: Any) -> str | None:
    named = getattr(request, "transactional_id", None) or getattr(
        request, "v3_and_below_transactional_id", None
    )
    return named or None


def of_another_producer(name: str, request: Any, holds: Iterable[Armed]) -> bool:
    """While an EndTxn is held, only its own producer's requests tell when it would be late."""
    held = {armed.ends for armed in holds if armed.ends}
    return bool(held) and name in OF_TRANSACTIONS and transactional_id(request) not in held


Outcome = Literal["committed", "aborted", "unknown"]
# A producer's id and epoch.
Producer = tuple[int, int]


class Numbering:
    """Each transaction as its client knows it: from its first write until it is told the end, or goes on untold.

    The log's markers would not do, since they show a torn transaction as two sound ones.
    """

    def __init__(self) -> None:
        self._numbers = count()
        self._open: dict[Producer, tuple[int, int]] = {}
        self._ending: dict[Producer, set[bool]] = {}

    def wrote(self, producer: Producer, client: int) -> tuple[int, list[tuple[int, int, Outcome]]]:
        """The transaction's number, and the one that this write shows to be over, if any."""
        over = self._close(producer, "unknown") if producer in self._ending else []
        if producer not in self._open:
            self._open[producer] = client, next(self._numbers)
        return self._open[producer][1], over

    def asked_to_end(self, producer: Producer, commit: bool) -> int | None:
        if producer not in self._open:
            return None
        self._ending.setdefault(producer, set()).add(commit)
        return self._open[producer][1]

    def told(self, producer: Producer, number: int | None, commit: bool) -> list[tuple[int, int, Outcome]]:
        """An abort proves nothing after a commit that Kafka may have carried out."""
        if producer not in self._open or self._open[producer][1] != number:
            return []
        aborted: Outcome = "unknown" if True in self._ending[producer] else "aborted"
        return self._close(producer, "committed" if commit else aborted)

    def close_all(self) -> list[tuple[int, int, Outcome]]:
        return [each for producer in list(self._open) for each in self._close(producer, "unknown")]

    def _close(self, producer: Producer, outcome: Outcome) -> list[tuple[int, int, Outcome]]:
        self._ending.pop(producer, None)
        return [(*self._open.pop(producer), outcome)]


class OpenTransactions:
    """By transactional id, as far as the brokers' answers show."""

    def __init__(self) -> None:
        self._ended = Counter[str]()
        self._open: set[str] = set()

    def ended(self, producer: str) -> int:
        return self._ended[producer]

    def later_is_open(self, producer: str, ended_before: int) -> bool:
        return producer in self._open and self._ended[producer] > ended_before

    def accepted(self, producer: str, request: str) -> None:
        if request in _ENDING:
            self._open.discard(producer)
            self._ended[producer] += 1
        elif request in _OPENING:
            self._open.add(producer)

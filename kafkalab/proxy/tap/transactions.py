"""Which transactional producer a request is from, and which of them have a transaction open."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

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

"""The lab's producer and its consumer group, as one thing that a step can suspend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kafkalab.workload.consumer import GroupConsumer
from kafkalab.workload.producer import SteadyProducer
from kafkalab.workload.transactional import TransactionalProducer

Producer = SteadyProducer | TransactionalProducer


class Workload:
    """`start` is given what makes both clients, for so many partitions. A suspension waits `flush` seconds at most."""

    def __init__(self, partitions: int, flush: float) -> None:
        self.partitions, self._flush = partitions, flush

    def start(self, make: Callable[[int], tuple[Producer, GroupConsumer]]) -> None:
        self._make = make
        self.producer, self.consumer = make(self.partitions)

    def close(self, flush: float = 0) -> None:
        self.producer.close(flush)
        self.consumer.close(max(1, flush))

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """New clients go on afterwards, so that they know the topic as it is then."""
        self.close(self._flush)
        try:
            yield
        finally:
            self.start(self._make)

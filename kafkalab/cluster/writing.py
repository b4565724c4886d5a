"""A client's way in: find the leaders from bootstrap servers, then write one attempt per record."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Self

from kafka.partitioner.default import murmur2

from kafkalab.cluster import probe, viewing
from kafkalab.cluster.wire import Connection, NoAnswer, check
from kafkalab.errors import UsageError, WaitTimeout
from kafkalab.spec.ports import Address
from kafkalab.spec.security import Endpoint, Security
from kafkalab.spec.views import newest
from kafkalab.waiting import wait_until


@dataclass(frozen=True)
class Routes:
    """Each partition's leader (-1 for none), and the brokers' addresses."""

    topic: str
    leaders: Mapping[int, int]
    addresses: Mapping[int, Address]

    def choose(self, partition: int | None) -> list[int]:
        if not self.leaders:
            raise UsageError(f'there is no topic "{self.topic}"', "see `kafkalab topic list`")
        if partition is not None and partition not in self.leaders:
            raise UsageError(
                f"{self.topic} has no partition {partition}", f"it has 0 to {len(self.leaders) - 1}"
            )
        return sorted(self.leaders) if partition is None else [partition]


@dataclass(frozen=True)
class Receipt:
    partition: int
    offset: int | None
    broker: int


def discover(bootstrap: str, topic: str, security: Security | None = None, *, create: bool = False) -> Routes:
    """Any one broker will do: each knows them all."""
    for server in bootstrap.split(","):
        host, _, port = server.strip().rpartition("://")[2].rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise UsageError(f'"{server}" is no broker address', "write it like 127.0.0.1:9092")
        try:
            with Connection((host, int(port)), security=security) as connection:
                answer = viewing.metadata(connection, [topic], create=create)
        except NoAnswer:
            continue
        check(answer.topics[0], "UNKNOWN_TOPIC_OR_PARTITION", "LEADER_NOT_AVAILABLE")
        leaders = {p.partition_index: p.leader_id for p in answer.topics[0].partitions}
        addresses = {each.node_id: Endpoint((each.host, each.port), security) for each in answer.brokers}
        return Routes(topic, leaders, addresses)
    raise NoAnswer(f"no broker answers at {bootstrap}", "see `kafkalab status`")


class Writer:
    """`via` is a broker's id and address; every record then goes there, whatever the metadata says."""

    def __init__(
        self,
        bootstrap: str,
        topic: str,
        acks: str,
        timeout: float,
        via: tuple[int, Address] | None,
        security: Security | None = None,
    ) -> None:
        self._security = security
        self._bootstrap, self._topic, self._via = bootstrap, topic, via
        self._acks, self._timeout = acks, timeout
        self._connections: dict[Address, Connection] = {}
        self._turn = count()
        self._routes = discover(bootstrap, topic, security)
        self.created = not self._routes.leaders
        if self.created:
            self._create()
        self._asked = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def _disconnect(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def write(self, value: bytes, key: bytes | None, partition: int | None) -> Receipt:
        # A line that is typed after a failover must find the new leader.
        if time.monotonic() - self._asked > 0.5:
            self._routes = discover(self._bootstrap, self._topic, self._security)
            self._disconnect()
            self._asked = time.monotonic()
        routes = self._routes
        choices = routes.choose(partition)
        number = choices[(next(self._turn) if key is None else murmur2(key) & 0x7FFFFFFF) % len(choices)]
        broker, address = self._via or (routes.leaders[number], routes.addresses.get(routes.leaders[number]))
        attempt = probe.NO_LEADER
        if address:
            connection = self._connections.setdefault(address, Connection(address))
            attempt = probe.produce_on(
                connection, (self._topic, number), value, self._acks, self._timeout, key
            )
        attempt.require()
        return Receipt(number, attempt.offset, broker)

    def _create(self) -> None:
        def pending() -> str | None:
            self._routes = routes = discover(self._bootstrap, self._topic, self._security, create=True)
            views = viewing.views(routes.addresses, [self._topic]).values()
            led = [newest(views, (self._topic, number)) for number in routes.leaders]
            return (
                None if led and all(seen and seen.high_watermark is not None for seen in led) else "no leader"
            )

        try:
            wait_until("the topic", pending, 10, 0.2)
        except WaitTimeout:
            raise UsageError(
                f'there is no topic "{self._topic}", and Kafka did not create it',
                f"create it with `kafkalab topic create {self._topic}`",
            ) from None

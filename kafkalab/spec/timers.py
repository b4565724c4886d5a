"""Kafka's failure-detection timers, the lab's faster ones, and the deadlines that follow from them."""

from dataclasses import dataclass

from kafkalab.spec.cluster import ClusterSpec, Store

KRAFT_SESSION = "broker.session.timeout.ms"
ZOOKEEPER_SESSION = "zookeeper.session.timeout.ms"
REPLICA_LAG = "replica.lag.time.max.ms"

# setting: (Kafka's value, the fast one)
_BOTH = {
    REPLICA_LAG: ("30000", "3000"),
    "replica.fetch.wait.max.ms": ("500", "200"),
    "replica.fetch.backoff.ms": ("1000", "200"),
    "replica.socket.timeout.ms": ("30000", "5000"),
    "controller.socket.timeout.ms": ("30000", "5000"),
    # Else leadership moves back on its own in mid-scenario.
    "auto.leader.rebalance.enable": ("true", "false"),
    "group.initial.rebalance.delay.ms": ("3000", "0"),
    "offsets.topic.num.partitions": ("50", "1"),
    "transaction.state.log.num.partitions": ("50", "1"),
}
_KRAFT = {
    KRAFT_SESSION: ("9000", "2000"),
    "broker.heartbeat.interval.ms": ("2000", "250"),
    "controller.quorum.fetch.timeout.ms": ("2000", "1500"),
    "unclean.leader.election.interval.ms": ("300000", "1000"),
}
_ZOOKEEPER = {
    ZOOKEEPER_SESSION: ("18000", "3000"),
    "zookeeper.connection.timeout.ms": ("18000", "30000"),
    "controlled.shutdown.retry.backoff.ms": ("5000", "500"),
}


def changed_timers(spec: ClusterSpec, store: Store | None = None) -> dict[str, tuple[str, str]]:
    """What the fast timers change in this cluster, or on a node of that store: Kafka's value and the lab's."""
    if spec.timers != "fast":
        return {}
    return {key: pair for key, pair in _table(spec, store).items() if key not in spec.settings}


@dataclass(frozen=True)
class Deadlines:
    """Seconds. `session` passes before a dead broker is noticed, `lag` before a slow one leaves the ISR."""

    session: float
    lag: float

    # Beside two busy loops a JVM can take 16 s to rejoin.
    start = 90.0

    @classmethod
    def of(cls, spec: ClusterSpec) -> "Deadlines":
        def seconds(key: str) -> float:
            stock, fast = _table(spec)[key]
            value = spec.settings.get(key, "")
            if key == KRAFT_SESSION:  # the controllers enforce it
                value = spec.controller_settings.get(key, value) or (stock if value else "")
            return int(value if value.isdecimal() else fast if spec.timers == "fast" else stock) / 1000

        return cls(seconds(ZOOKEEPER_SESSION if spec.uses_zookeeper else KRAFT_SESSION), seconds(REPLICA_LAG))

    @property
    def failover(self) -> float:
        """Longer than a failover takes, so a stall that outlasts it is no mere failover."""
        return self.session * 1.5 + 2

    @property
    def within(self) -> float:
        """How long an expectation may take to come true."""
        return self.session * 2 + self.lag * 2 + 10

    @property
    def stop(self) -> float:
        """How long a clean shutdown may take before it becomes a kill."""
        return self.session * 2 + 26


def _table(spec: ClusterSpec, store: Store | None = None) -> dict[str, tuple[str, str]]:
    tables = {"zookeeper": _ZOOKEEPER, "hybrid": _ZOOKEEPER | _KRAFT, "kraft": _KRAFT}
    return tables[store or ("zookeeper" if spec.uses_zookeeper else "kraft")] | _BOTH

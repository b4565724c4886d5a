"""A member that joins somebody's consumer group and leaves again. It commits nothing, so it takes no record."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from confluent_kafka import Consumer, TopicPartition
from kafka.protocol.consumer import ConsumerProtocolSubscription, JoinGroupRequest, SyncGroupRequest

from kafkalab.cluster.groups import Coordinators
from kafkalab.cluster.wire import attempt, check
from kafkalab.errors import UsageError
from kafkalab.phrases import one_line
from kafkalab.waiting import wait_until

# These assign partitions from the subscriptions alone. Any other may fail on a member that it does not know.
_ASSIGNORS = ("range", "roundrobin", "sticky", "cooperative-sticky", "RoundRobinAssigner")
# Seconds for which the others may finish their work before they join again.
_REBALANCE = 60


def visit(
    coordinators: Coordinators, settings: Mapping[str, Any], group: str, topics: Sequence[str], seconds: float
) -> None:
    """`settings` are for librdkafka. Raises `UsageError`, with nothing done, for a group that it cannot join."""
    kind, assignor = coordinators.protocol(group)
    if kind == "consumer":
        _as_consumer({**settings, "group.id": group}, topics, seconds)
    elif kind == "classic" and assignor in _ASSIGNORS:
        _as_classic(coordinators, group, assignor, topics, seconds)
    else:
        what = f'uses the protocol "{assignor or kind}"' if assignor or kind != "classic" else "has no member"
        raise UsageError(
            one_line(f"the lab cannot join the group {group}, which {what}"),
            "run two instances of your service, and play rebalance-safety",
        )


def _as_consumer(settings: dict[str, Any], topics: Sequence[str], seconds: float) -> None:
    """KIP-848. The broker may give it no partition, if the others need them all."""
    consumer = Consumer({**settings, "group.protocol": "consumer", "enable.auto.commit": False})

    def idle(_: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign(partitions)
        consumer.pause(partitions)
        assigned.append(partitions)

    def poll(done: Callable[[], object]) -> str | None:
        consumer.poll(0.1)
        return None if done() else "it has not joined"

    assigned: list[list[TopicPartition]] = []
    try:
        consumer.subscribe(list(topics), on_assign=idle)
        wait_until("the lab's member", lambda: poll(lambda: assigned), _REBALANCE)
        # The others hear of it with their next heartbeat, which comes every five seconds.
        heard = time.monotonic() + 6
        wait_until("partitions", lambda: poll(lambda: any(assigned) or time.monotonic() > heard), _REBALANCE)
        time.sleep(seconds)
    finally:
        consumer.close()


def _as_classic(
    coordinators: Coordinators, group: str, assignor: str, topics: Sequence[str], seconds: float
) -> None:
    """librdkafka speaks only some of the assignors, so this sends the requests itself."""
    # A cooperative member always lists the partitions that it owns, and librdkafka crashes on one that does not.
    subscription = ConsumerProtocolSubscription(
        topics=list(topics), user_data=b"", owned_partitions=[], version=int(assignor == "cooperative-sticky")
    ).encode()
    joining: dict[str, Any] = {
        "group_id": group,
        "session_timeout_ms": int(1000 * (seconds + 45)),
        "rebalance_timeout_ms": 1000 * _REBALANCE,
        "protocol_type": "consumer",
        "protocols": [JoinGroupRequest.JoinGroupRequestProtocol(assignor, bytes(subscription))],
    }
    with coordinators.connect(group) as connection:
        check(first := connection.call(JoinGroupRequest, member_id="", **joining), "MEMBER_ID_REQUIRED")
        try:
            # Kafka waits as long as the most patient member asks, which is five minutes by default.
            check(joined := connection.call(JoinGroupRequest, wait=310, member_id=first.member_id, **joining))
            if joined.leader != joined.member_id:  # as the leader it would have to assign the partitions
                connection.call(
                    SyncGroupRequest,
                    wait=_REBALANCE,
                    group_id=group,
                    generation_id=joined.generation_id,
                    member_id=joined.member_id,
                    protocol_type="consumer",
                    protocol_name=assignor,
                    assignments=[],
                )
                time.sleep(seconds)
        finally:
            attempt(lambda: coordinators.evict(group, first.member_id))

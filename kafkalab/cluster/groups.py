"""Talking to the coordinators of consumer groups and transactions."""

from itertools import count

from kafka.protocol.admin import (
    DeleteGroupsRequest,
    DescribeGroupsRequest,
    ListGroupsRequest,
    ListTransactionsRequest,
)
from kafka.protocol.consumer import LeaveGroupRequest, OffsetCommitRequest, OffsetFetchRequest
from kafka.protocol.metadata import FindCoordinatorRequest
from kafka.protocol.producer import InitProducerIdRequest

from kafkalab.cluster.admin import Admin
from kafkalab.cluster.transactions import commit_empty
from kafkalab.cluster.wire import Connection, check
from kafkalab.spec.views import Key

OFFSETS_TOPIC = "__consumer_offsets"
TRANSACTIONS_TOPIC = "__transaction_state"
SHARES_TOPIC = "__share_group_state"


def partition_of(key: str, partitions: int) -> int:
    """Which partition of its internal topic holds a group or a transactional id: Java's hashCode decides."""
    units, code = key.encode("utf-16-be"), 0
    for n in range(0, len(units), 2):
        code = (code * 31 + int.from_bytes(units[n : n + 2])) % 2**32
    return (0 if code == 2**31 else min(code, 2**32 - code)) % partitions


def name_on(partition: int, partitions: int, prefix: str) -> str:
    """A group name or transactional id that lands on this partition."""
    return next(name for n in count() if partition_of(name := f"{prefix}-{n}", partitions) == partition)


class Coordinators:
    """Each call is one attempt, and raises KafkaRefusal or NoAnswer when it does not succeed."""

    def __init__(self, admin: Admin, timeout: float = 2.0) -> None:
        self._admin, self._timeout = admin, timeout

    def find(self, key: str, *, transactional: bool = False) -> int:
        """The first call makes Kafka create the internal topic."""
        answer = self._admin.ask(FindCoordinatorRequest, key=key, key_type=int(transactional))
        check(answer)
        return int(answer.node_id)

    def commit(self, group: str, key: Key) -> None:
        topic = OffsetCommitRequest.OffsetCommitRequestTopic
        offset = topic.OffsetCommitRequestPartition(
            partition_index=key[1], committed_offset=0, committed_metadata=""
        )
        with self.connect(group) as connection:
            answer = connection.call(
                OffsetCommitRequest,
                wait=self._timeout,
                group_id=group,
                generation_id_or_member_epoch=-1,
                member_id="",
                topics=[topic(name=key[0], partitions=[offset])],
            )
        check(answer.topics[0].partitions[0])

    def committed(self, group: str) -> dict[Key, int]:
        with self.connect(group) as connection:
            answer = connection.call(OffsetFetchRequest, group_id=group, topics=None)
        check(answer)
        offsets = {
            (t.name, p.partition_index): p.committed_offset for t in answer.topics for p in t.partitions
        }
        return {key: offset for key, offset in offsets.items() if offset >= 0}

    def delete(self, group: str) -> None:
        with self.connect(group) as connection:
            answer = connection.call(DeleteGroupsRequest, wait=self._timeout, groups_names=[group])
        check(answer.results[0], "GROUP_ID_NOT_FOUND")

    def evict(self, group: str, member: str) -> None:
        who = LeaveGroupRequest.MemberIdentity(member_id=member, group_instance_id=None)
        with self.connect(group) as connection:
            answer = connection.call(LeaveGroupRequest, wait=self._timeout, group_id=group, members=[who])
        for part in (answer, *answer.members):
            check(part)

    def describe(self, group: str) -> tuple[str, int]:
        """A classic group's state, such as PreparingRebalance, and how many members it has."""
        with self.connect(group) as connection:
            (answer,) = connection.call(DescribeGroupsRequest, groups=[group]).groups
        check(answer)
        return answer.group_state, len(answer.members)

    def protocol(self, group: str) -> tuple[str, str]:
        """Its type, such as classic or consumer, and the assignor of a classic group that has members."""
        with self.connect(group) as connection:
            types = {each.group_id: each.group_type for each in connection.call(ListGroupsRequest).groups}
            if (kind := (types.get(group) or "classic").lower()) != "classic":
                return kind, ""
            (answer,) = connection.call(DescribeGroupsRequest, groups=[group]).groups
        return kind, answer.protocol_data or ""

    def transactional_ids(self, broker: int) -> dict[int, str]:
        """Those that this broker coordinates, by producer id."""
        answer = self._admin.ask(ListTransactionsRequest, broker, state_filters=[], producer_id_filters=[])
        return {each.producer_id: each.transactional_id for each in answer.transaction_states}

    def groups_of(self, broker: int) -> list[str]:
        return [group.group_id for group in self._admin.ask(ListGroupsRequest, broker).groups]

    def warm_up(self, broker: int) -> None:
        """A broker fetches producer ids when it is first asked for one, and makes that client retry."""
        self._admin.ask_patiently(
            InitProducerIdRequest, broker, transactional_id=None, transaction_timeout_ms=0
        )

    def begin_producer(self, transactional_id: str) -> None:
        """What every transactional producer does first. It needs a write to the transaction log."""
        with self.connect(transactional_id, transactional=True) as connection:
            answer = connection.call(
                InitProducerIdRequest,
                wait=self._timeout,
                transactional_id=transactional_id,
                transaction_timeout_ms=60_000,
            )
        check(answer)

    def transact(self, transactional_id: str, key: Key) -> None:
        with self.connect(transactional_id, transactional=True) as connection:
            commit_empty(connection, transactional_id, key, self._timeout)

    def connect(self, key: str, *, transactional: bool = False) -> Connection:
        return self._admin.connect(self.find(key, transactional=transactional))

"""Single requests to one broker: exactly one attempt, and the broker's own error."""

import time
from dataclasses import dataclass
from typing import Literal

from kafka.protocol.consumer import FetchRequest
from kafka.protocol.producer import ProduceRequest
from kafka.record.memory_records import MemoryRecordsBuilder

from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.errors import KafkaRefusal
from kafkalab.spec.error_names import error_name
from kafkalab.spec.ports import Address
from kafkalab.spec.views import Key

# These come only before an append.
_NOT_WRITTEN = {
    "NOT_ENOUGH_REPLICAS",
    "MESSAGE_TOO_LARGE",
    "RECORD_LIST_TOO_LARGE",
    "INVALID_RECORD",
    "INVALID_TOPIC_EXCEPTION",
    "TOPIC_AUTHORIZATION_FAILED",
}
# These also end the wait for replicas after an append. The answer then keeps the offset that the record got.
_BEFORE_OR_AFTER = {"NOT_LEADER_OR_FOLLOWER", "UNKNOWN_TOPIC_OR_PARTITION"}

_MEANINGS = {
    "NOT_ENOUGH_REPLICAS": "the ISR is smaller than min.insync.replicas",
    "NOT_LEADER_OR_FOLLOWER": "only a partition's leader takes writes",
    "REQUEST_TIMED_OUT": "not every in-sync replica copied the record in time",
    "NO_LEADER": "the partition has no leader, so the record was not sent",
    "UNREACHABLE": "the broker cannot be reached, so the record was not sent",
    "NO_ANSWER": "the broker did not answer, so the record may or may not be written",
}


@dataclass(frozen=True)
class Attempt:
    """`code` is the broker's error code, and 0 when `error` is the lab's word for getting no answer."""

    outcome: Literal["acknowledged", "refused", "unknown"]
    offset: int | None = None
    error: str | None = None
    code: int = 0

    @property
    def word(self) -> str:
        """As a scenario's `writes` puts it."""
        if self.error is None:
            return "accepted"
        return self.error if self.code and self.error != "REQUEST_TIMED_OUT" else "stalled"

    def require(self) -> None:
        if self.code:
            fate = (
                "it was not written"
                if self.outcome == "refused"
                else "it is not acknowledged, and may or may not be in the log"
            )
            raise KafkaRefusal(
                self.error or "",
                self.code,
                f"{_MEANINGS.get(self.error or '', 'the record was not taken')}; {fate}",
            )
        if self.error:
            raise NoAnswer(_MEANINGS[self.error], "see `kafkalab status`")


NO_LEADER = Attempt("refused", error="NO_LEADER")


def produce(
    address: Address, key: Key, value: bytes, acks: str, timeout: float, record_key: bytes | None = None
) -> Attempt:
    with Connection(address, timeout) as connection:
        return produce_on(connection, key, value, acks, timeout, record_key)


def produce_on(
    connection: Connection, key: Key, value: bytes, acks: str, timeout: float, record_key: bytes | None
) -> Attempt:
    batch = MemoryRecordsBuilder(magic=2, compression_type=0, batch_size=len(value) + 1024)
    batch.append(int(time.time() * 1000), record_key, value)
    batch.close()
    topic = ProduceRequest.TopicProduceData
    data = topic(name=key[0], partition_data=[topic.PartitionProduceData(key[1], bytes(batch.buffer()))])
    try:
        connection.open()
    except NoAnswer:
        return Attempt("refused", error="UNREACHABLE")
    try:
        answer = connection.call(
            ProduceRequest,
            wait=timeout + 0.5,
            acks=-1 if acks == "all" else int(acks),
            timeout_ms=int(timeout * 1000),
            topic_data=[data],
        )
    except NoAnswer:
        return Attempt("unknown", error="NO_ANSWER")
    if answer is None:  # acks=0
        return Attempt("acknowledged")
    result = answer.responses[0].partition_responses[0]
    if not result.error_code:
        return Attempt("acknowledged", result.base_offset)
    name = error_name(result.error_code)
    sure = name in _NOT_WRITTEN or (name in _BEFORE_OR_AFTER and result.base_offset < 0)
    return Attempt("refused" if sure else "unknown", error=name, code=result.error_code)


def readable(address: Address, key: Key, offset: int, timeout: float) -> bool:
    """Whether a consumer with no group gets the record at this offset from this broker."""
    topic = FetchRequest.FetchTopic
    wanted = topic.FetchPartition(partition=key[1], fetch_offset=offset, partition_max_bytes=1)
    with Connection(address, timeout + 0.5) as connection:
        try:
            answer = connection.call(
                FetchRequest,
                replica_id=-1,
                max_wait_ms=int(timeout * 1000),
                min_bytes=1,
                topics=[topic(topic=key[0], partitions=[wanted])],
            )
        except NoAnswer:
            return False
    result = answer.responses[0].partitions[0]
    return not result.error_code and bool(result.records) and result.high_watermark > offset

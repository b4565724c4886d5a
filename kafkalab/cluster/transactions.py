"""One transaction, request by request, to learn whether its coordinator can carry one through."""

import time
from typing import Any

from kafka.protocol.producer import AddPartitionsToTxnRequest, EndTxnRequest, InitProducerIdRequest

from kafkalab.cluster.wire import Connection
from kafkalab.errors import KafkaRefusal
from kafkalab.spec.error_names import error_name
from kafkalab.spec.views import Key


def commit_empty(connection: Connection, transactional_id: str, key: Key, timeout: float) -> None:
    """It leaves a marker in the partition, and no record. Raises KafkaRefusal or NoAnswer if it does not succeed."""
    deadline = time.monotonic() + timeout

    def ask(request: Any, **fields: Any) -> Any:
        while True:
            answer = connection.call(request, wait=timeout, **fields)
            if request is AddPartitionsToTxnRequest:
                code = answer.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code
            else:
                code = answer.error_code
            if not code:
                return answer
            # The coordinator says so until the last transaction's markers are written.
            if error_name(code) != "CONCURRENT_TRANSACTIONS" or time.monotonic() > deadline:
                raise KafkaRefusal(error_name(code), code)
            time.sleep(0.02)

    def begin() -> Any:
        return ask(InitProducerIdRequest, transactional_id=transactional_id, transaction_timeout_ms=60_000)

    producer = begin()
    ask(
        AddPartitionsToTxnRequest,
        v3_and_below_transactional_id=transactional_id,
        v3_and_below_producer_id=producer.producer_id,
        v3_and_below_producer_epoch=producer.producer_epoch,
        v3_and_below_topics=[
            AddPartitionsToTxnRequest.AddPartitionsToTxnTopic(name=key[0], partitions=[key[1]])
        ],
    )
    ask(
        EndTxnRequest,
        transactional_id=transactional_id,
        producer_id=producer.producer_id,
        producer_epoch=producer.producer_epoch,
        committed=True,
    )
    begin()  # EndTxn is answered before the markers are written, and this only after

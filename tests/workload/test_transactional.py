"""The lab's transactional producer against librdkafka's own mock broker."""

import json

from kafkalab.history.recorder import Recorder
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.waiting import wait_until
from kafkalab.workload.tracker import Tracker
from kafkalab.workload.transactional import TransactionalProducer


def test_it_commits_and_aborts_across_partitions_and_takes_orders(tmp_path):
    recorder = Recorder(file := tmp_path / "history")
    plan, mock = ProducerPlan(transactional=True, rate=40), {"test.mock.num.brokers": 1}
    producer = TransactionalProducer(plan, mock, "id", Tracker(recorder, "orders"), 2, recorder)

    def recorded(kind):
        return [
            event for event in map(json.loads, file.read_text().split("\n")[:-1]) if event["kind"] == kind
        ]

    wait_until("a commit", lambda: None if len(recorded("transaction")) > 1 else "none", 30)
    assert producer.order("commit").result(30) == "no transaction is open"
    assert producer.order("begin").result(30) is None
    ended = recorded("transaction")
    assert [write["partition"] for write in recorded("write")[4 * len(ended) :]] == [0, 0]
    assert producer.order("commit").result(30) is None
    assert producer.order("begin").result(30) is None
    producer.close(30)
    recorder.close()

    transactions, writes = recorded("transaction"), {write["id"]: write for write in recorded("write")}
    outcomes = [each["outcome"] for each in (*ended[:2], transactions[len(ended)], transactions[-1])]
    assert outcomes == ["aborted", "committed", "committed", "aborted"]
    assert {each["error"] for each in transactions} == {None}
    assert [id for each in transactions for id in each["ids"]] == sorted(writes)
    assert {tuple(writes[id]["partition"] for id in each["ids"]) for each in transactions} == {(0, 0, 1, 1)}
    assert {write["outcome"] for write in writes.values()} == {"acknowledged"}

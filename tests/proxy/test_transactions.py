"""What the tap makes of transactions."""

import threading

import pytest
from kafka.protocol.producer import EndTxnRequest, EndTxnResponse, ProduceRequest

from kafkalab.spec.error_names import ERRORS
from kafkalab.system.witnesses.tap import Traffic
from tests.proxy.building import Line, batch, framed, produce, produced, until


def end(producer, version=3):
    return framed(EndTxnRequest(version=version, transactional_id=producer, committed=True))


def ended(error=0, version=3):
    return framed(EndTxnResponse(version=version, error_code=error))


def write(line, producer):
    topic = ProduceRequest.TopicProduceData
    data = topic(name="orders", partition_data=[topic.PartitionProduceData(index=0, records=batch(b"a"))])
    request = ProduceRequest(version=9, transactional_id=producer, acks=-1, topic_data=[data])
    line.exchange(framed(request), produced(0))


def hold(line, version=3):
    """Returns what delivers the held EndTxn, and answers it."""
    held = Line(line.tap)
    armed = held.arm("hold", "EndTxn")
    thread = threading.Thread(target=held.talk.from_client, args=(end("a", version),), daemon=True)
    thread.start()
    until(lambda: held.hits)

    def release(error=0):
        line.tap.disarm(armed, "release")
        thread.join()
        held.talk.from_broker(ended(error, version))

    return release


def test_each_transactional_id_is_reported_once():
    line, traffic = Line(), Traffic()
    for producer in ("a", None, "b", "a"):
        write(line, producer)
    events = line.events("transacting")
    for event in events:
        traffic.note(event)
    assert (len(events), traffic.transactional_ids) == (2, ("a", "b"))


@pytest.mark.parametrize(
    ("meanwhile", "inside"),
    [("", False), ("end", False), ("end b", False), ("end a", True), ("end a end", False)],
)
def test_a_late_end_is_inside_only_a_later_open_transaction_of_its_producer(meanwhile, inside):
    line = Line()
    write(line, "a")
    release = hold(line)
    for word in meanwhile.split():
        line.exchange(end("a"), ended()) if word == "end" else write(line, word)
    release()
    assert [(e.transactional_id, e.inside, e.error) for e in line.events("late_end")] == [("a", inside, None)]


def test_a_fenced_late_end_has_its_error():
    line = Line()
    hold(line, version=5)(ERRORS["PRODUCER_FENCED"])
    assert [event.error for event in line.events("late_end")] == ["PRODUCER_FENCED"]


def test_while_an_end_is_held_other_producers_are_not_awaited():
    line = Line()
    release = hold(line)
    line.arm("await", "Produce")
    for producer in (None, "b"):
        write(line, producer)
    assert line.hits == []
    write(line, "a")
    assert len(line.hits) == 1
    release()


def in_transaction(line, value):
    line.exchange(produce(batch(value, producer=4, flags=0x10, sequence=value[0])), produced(value[0]))


def ask_to_end(line, commit, error=0, deliver=True):
    request = EndTxnRequest(
        version=3, transactional_id="a", producer_id=4, producer_epoch=0, committed=commit
    )
    line.exchange(framed(request), ended(error), deliver)


@pytest.mark.parametrize(
    ("ends", "outcome"),
    [
        ([(True, 0, True)], "committed"),
        ([(False, 0, True)], "aborted"),
        ([(True, 0, False), (True, 0, True)], "committed"),
        ([(True, 0, False), (False, 0, True)], "unknown"),
        ([(True, ERRORS["PRODUCER_FENCED"], True)], "unknown"),
    ],
)
def test_each_transaction_ends_as_its_client_was_told(ends, outcome):
    line = Line()
    in_transaction(line, b"a")
    for each in ends:
        ask_to_end(line, *each)
    in_transaction(line, b"b")
    line.tap.journal.give_up_transactions()
    events = line.events("produced", "ended")
    assert [(e.transaction, e.outcome) for e in events if e.kind == "ended"] == [(0, outcome), (1, "unknown")]
    assert [e.transaction for e in events if e.kind == "produced"] == [0, 1]

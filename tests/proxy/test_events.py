import struct
from array import array
from dataclasses import astuple, fields

import pytest
from kafka.protocol.consumer import OffsetCommitRequest, OffsetCommitResponse
from kafka.protocol.metadata import ApiVersionsRequest, MetadataRequest, MetadataResponse

from kafkalab.proxy.tap.journal import Journal
from kafkalab.proxy.tap.tap import Tap
from tests.proxy.building import (
    ORDERS,
    Line,
    batch,
    digests,
    fetch,
    fetched,
    framed,
    produce,
    produced,
    raw_request,
)


def outcomes(line):
    return [(e.outcome, list(e.digests), list(e.offsets), e.error) for e in line.events("produced")]


def plain(line, *kinds):
    """Each event's fields between its time and its kind. A group's heartbeats are left out."""
    events = (event for event in line.events(*kinds) if event.kind != "asked")
    return [astuple(event)[1 : [field.name for field in fields(event)].index("kind")] for event in events]


@pytest.mark.parametrize("version", range(3, 13))
def test_acknowledged_writes_are_merged(version):
    line = Line()
    line.exchange(produce(batch(b"a", b"b", producer=4), version=version), produced(10, version=version))
    line.exchange(
        produce(batch(b"c", producer=4, sequence=2), version=version), produced(20, version=version)
    )
    assert plain(line) == [
        (0, "app", None, None),
        (
            0,
            2,
            "orders",
            0,
            "all",
            True,
            False,
            "acknowledged",
            array("Q", digests(b"a", b"b", b"c")),
            array("Q", [10, 11, 20]),
            None,
            False,
        ),
    ]


def test_each_way_that_a_write_ends():
    line = Line()
    line.talk.from_client(produce(batch(b"a"), acks=0))
    line.exchange(produce(batch(b"b"), 2), produced(-1, 2, error=6))
    line.exchange(produce(batch(b"c"), 3), produced(-1, 3, error=46))
    line.exchange(produce(batch(b"d"), 4), produced(7, 4), deliver=False)
    line.talk.from_client(produce(batch(b"e"), 5))
    line.talk.from_broker(produced(8, 5)[:-1])
    line.talk.broker_closed()
    assert outcomes(line) == [
        ("sent", digests(b"a"), [], None),
        ("failed", digests(b"b"), [], "NOT_LEADER_OR_FOLLOWER"),
        ("acknowledged", digests(b"c"), [], None),
        ("unanswered", digests(b"d", b"e"), [], None),
    ]
    assert produced(7, 4) not in line.client
    assert line.closed == {"client", "broker"}


def test_an_answer_that_cannot_be_written_acknowledges_nothing():
    def broken(data):
        raise BrokenPipeError

    line = Line()
    line.talk = line.tap.open(1, list, broken, list, list)
    line.exchange(produce(batch(b"a")), produced(0))
    assert outcomes(line) == [("unanswered", digests(b"a"), [], None)]


def test_a_client_that_leaves_as_soon_as_it_has_its_answer_was_acknowledged():
    line = Line()
    line.talk = line.tap.open(1, list, lambda data: line.talk.client_closed(), list, list)
    line.exchange(produce(batch(b"a")), produced(0))
    assert outcomes(line) == [("acknowledged", digests(b"a"), [0], None)]


def test_only_the_last_flush_gives_up_on_a_write_and_it_counts_once():
    line = Line()
    line.talk.from_client(produce(batch(b"a")))
    line.tap.settle(final=False)
    assert outcomes(line) == []
    line.tap.settle(final=True)
    line.talk.client_closed()
    assert outcomes(line) == [("unanswered", digests(b"a"), [], None)]


def test_topic_ids_are_learnt_on_any_connection():
    line = Line()
    line.exchange(produce(batch(b"a"), version=13), produced(0, version=13))
    assert plain(line, "undecoded", "produced") == [(0, "Produce with an unknown topic id", 1)]
    topics = [MetadataResponse.MetadataResponseTopic(name="orders", topic_id=ORDERS)]
    asking = framed(MetadataRequest(version=12), client_id="kafkalab-workload")
    Line(line.tap).exchange(asking, framed(MetadataResponse(version=12, topics=topics)))
    line.exchange(produce(batch(b"a"), version=13), produced(0, version=13))
    line.exchange(fetch(0, version=18), fetched(batch(b"a"), version=18))
    assert [(e.kind, e.topic) for e in line.events()] == [("produced", "orders"), ("fetched", "orders")]


def test_fetched_ranges():
    line = Line()
    line.exchange(fetch(99), fetched(b"", error=1))
    line.exchange(fetch(5), fetched(b""))
    line.exchange(fetch(None), fetched(b""))
    line.exchange(fetch(None), fetched(batch(b"a", b"b", base=5) + batch(b"c", base=7)[:-1]))
    line.exchange(fetch(7), fetched(batch(b"c", base=7)))
    line.exchange(fetch(8), fetched(batch(b"d", base=8)), deliver=False)
    line.exchange(fetch(9), fetched(batch(bytes(50_000), base=9)))
    refused, *ranges = line.events("fetched", "refused")
    assert (refused.request, refused.error, refused.count) == ("Fetch", "OFFSET_OUT_OF_RANGE", 1)
    assert [(e.first, e.end) for e in ranges] == [(5, 5), (5, 8), (9, 10)]
    assert {e.isolation for e in ranges} == {"read_committed"}


def test_commits_count_when_accepted_and_changed():
    def commit(offset, error=0):
        Asked, Told = (
            OffsetCommitRequest.OffsetCommitRequestTopic,
            OffsetCommitResponse.OffsetCommitResponseTopic,
        )
        asked = Asked(name="orders", partitions=[Asked.OffsetCommitRequestPartition(committed_offset=offset)])
        told = Told(name="orders", partitions=[Told.OffsetCommitResponsePartition(error_code=error)])
        line.exchange(
            framed(OffsetCommitRequest(version=8, group_id="g", topics=[asked])),
            framed(OffsetCommitResponse(version=8, topics=[told])),
        )

    line = Line()
    for arguments in [(3,), (4,), (9, 27), (2,)]:
        commit(*arguments)
    assert plain(line, "joined", "committed") == [
        (0, "g"),
        *((0, "g", "orders", 0, n, False) for n in (4, 2)),
    ]
    commit(2)
    assert line.events() == []


def test_requests_that_kafka_python_lacks():
    line = Line()
    line.tap.topics[ORDERS] = "orders"
    line.talk.from_client(raw_request(18, 5, b"\0\4kgo\3v1\0\xff\xff\xff\xff\0", 7))
    line.talk.from_client(raw_request(68, 1, b"\0\4new\2m" + bytes(20), 8))
    topic = b"\2" + ORDERS.bytes + b"\2"
    asked = b"\0\2t\2g" + bytes(14) + b"\1\0" + topic + struct.pack(">iqi", 3, 42, 0) + bytes(4)
    told = struct.pack(">ibi", 1, 0, 0) + topic + struct.pack(">ih", 3, 0) + bytes(3)
    line.exchange(raw_request(28, 6, asked), len(told).to_bytes(4) + told)
    assert plain(line) == [
        (0, "app", "kgo", "v1"),
        (0, "new"),
        (0, "g"),
        (0, "t"),
        (0, "g", "orders", 3, 42, True),
    ]


def test_a_connection_that_names_no_software_joins_the_client_with_its_id():
    line = Line()
    for software in ("one", None, "two", "one"):
        other = Line(line.tap)
        if software:
            other.talk.from_client(framed(ApiVersionsRequest(version=3, client_software_name=software)))
        other.talk.from_client(framed(ApiVersionsRequest(version=0)))
        other.talk.from_client(produce(batch(b"a"), acks=0))
    found = [(e.client, e.software if e.kind == "client_seen" else len(e.digests)) for e in line.events()]
    assert found == [(0, "one"), (0, 3), (1, "two"), (1, 1)]


@pytest.mark.parametrize("client_id", ["kafkalab", "kafkalab-workload"])
def test_the_labs_clients_give_no_events(client_id):
    line, request = Line(), produce(batch(b"a"), client_id=client_id)
    line.exchange(request * 2, produced(0))
    assert (line.events(), b"".join(line.broker), line.client) == ([], request * 2, [produced(0)])


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (raw_request(0, 99, b"\0"), "Produce v99"),
        (raw_request(78, 1, b"\0"), "ShareFetch v1"),
        (b"\x16\3\1\2\0\1", "TLS"),
        (b"\0\0\0\x16\0Alice\0a-long-password", "not Kafka's"),
        (raw_request(72, 0, b"\0"), None),
        (raw_request(18, 9, b"\0"), None),
        (raw_request(200, 0, b""), None),
    ],
)
def test_only_what_could_hold_evidence_is_reported_unread(data, what):
    line = Line()
    line.talk.from_client(data)
    events = line.events()
    assert [what in e.what for e in events if e.kind == "undecoded"] == ([True] if what else [])
    assert line.broker == [data]
    assert "password" not in str(events)


@pytest.mark.parametrize(("producer", "offsets"), [(4, [10]), (-1, [10, 10])])
def test_an_idempotent_batch_that_is_acknowledged_twice_is_one_write(producer, offsets):
    line = Line()
    for correlation in (1, 2):
        line.exchange(produce(batch(b"a", producer=producer), correlation), produced(10, correlation))
    assert [(outcome, seen) for outcome, _, seen, _ in outcomes(line)] == [("acknowledged", offsets)]


@pytest.mark.parametrize("first_is_answered", [True, False])
def test_other_records_under_the_same_sequence_number_are_no_repeat(first_is_answered):
    line = Line()
    line.exchange(produce(batch(b"a", producer=4)), produced(10), deliver=first_is_answered)
    line.exchange(produce(batch(b"b", producer=4), 2), produced(10, 2))
    first, second = line.events("produced")
    assert (first.reused, second.reused, second.outcome) == (False, True, "acknowledged")


def test_fetches_tell_the_leader_epoch_of_each_batch():
    line, (old, new) = Line(), (batch(b"a", b"b"), batch(b"c", base=3))
    line.exchange(fetch(0), fetched(old + new[:12] + (5).to_bytes(4) + new[16:]))
    assert [(e.first, e.end, e.epoch) for e in line.events("fetched")] == [(0, 2, 0), (2, 4, 5)]


def test_turns_keep_the_order_of_sending_whatever_the_order_of_answers():
    first, second = (line := Line()), Line(line.tap)
    first.talk.from_client(produce(batch(b"a", b"b")))
    second.exchange(produce(batch(b"c")), produced(0))
    first.talk.from_broker(produced(1))
    (event,) = line.events("produced")
    assert event.turns[1::2] == [1, 2] and event.turns[0] > event.turns[2] + 1


def test_clients_of_two_instances_are_two_clients():
    tap = Tap()
    tap.listen(Journal(0, {50: 1, 60: 2}.get), {})
    for port in (50, 60, 50):
        (line := Line(tap, port)).talk.from_client(produce(batch(b"a"), acks=0))
    assert [(e.client, e.instance) for e in line.events("client_seen")] == [(0, 1), (1, 2)]


def test_a_share_fetch_that_cannot_be_decoded_is_reported_as_unread():
    line = Line()
    line.talk.from_client(raw_request(78, 0, b"\0"))
    assert [e.what for e in line.events("undecoded")] == ["ShareFetch v0"]


def text(word):
    return bytes([len(word) + 1]) + word.encode()


@pytest.mark.parametrize(
    ("types", "done"),
    [([1], [(4, 8)]), ([2], []), ([4], []), ([1, 2, 3, 0], [(4, 5), (6, 8)]), ([2, 1, 1, 2], [(5, 7)])],
)
def test_a_share_consumer_is_done_with_what_it_accepts_or_rejects(types, done):
    line = Line()
    line.tap.topics[ORDERS] = "orders"
    batches = b"\2" + struct.pack(">qq", 4, 7) + bytes([len(types) + 1, *types]) + b"\0"
    topics = b"\2" + ORDERS.bytes + b"\2" + struct.pack(">i", 3) + batches + b"\0\0"
    line.talk.from_client(raw_request(79, 1, b"\0" + text("workers") + text("m") + bytes(4) + topics + b"\0"))
    assert plain(line, "shared") == [(0, "workers", "orders", 3, *each, "acknowledged") for each in done]


def test_the_errors_of_a_streams_group_are_seen():
    line, answer = Line(), struct.pack(">ibih", 1, 0, 0, 110) + b"\0"
    line.exchange(raw_request(88, 0, b"\0" + text("totals") + text("m")), len(answer).to_bytes(4) + answer)
    assert plain(line, "refused") == [(0, "StreamsGroupHeartbeat", "FENCED_MEMBER_EPOCH", 1)]
    assert line.talk.members == {"totals": "m"}

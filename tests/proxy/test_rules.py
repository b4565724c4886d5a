import threading

import pytest

from kafkalab.errors import UsageError
from kafkalab.proxy.tap.rules import Hit, Rule
from tests.proxy.building import Line, batch, produce, produced, until

WRITE = produce(batch(b"a"))


def kept_back(line):
    def client():
        line.talk.from_client(WRITE)
        if "client" in line.closed:
            line.talk.client_closed()

    thread = threading.Thread(target=client, daemon=True)
    thread.start()
    until(lambda: line.hits)
    assert line.broker == []
    return thread


def outcomes(line):
    return [(event.outcome, len(event.digests)) for event in line.events("produced")]


def test_drop_answer_counts_answers():
    first = Line()
    first.arm("drop_answer", "Produce", times=2)
    first.talk.from_client(produce(batch(b"a"), 0, acks=0))
    assert (first.hits, first.closed) == ([], set())
    lines = [first, Line(first.tap), Line(first.tap)]
    for line in lines:
        line.exchange(WRITE + produce(batch(b"b"), 2), produced(0) + produced(1, 2))
    assert [(len(line.client), line.closed) for line in lines] == [(0, {"client"})] * 2 + [(2, set())]
    assert first.hits == [Hit("rule", 0, "app", 2)] * 2
    assert outcomes(first) == [("sent", 1), ("unanswered", 4), ("acknowledged", 2)]


def test_a_refusal_takes_its_turn_among_the_answers():
    line = Line()
    line.talk.from_client(WRITE)
    line.arm("refuse", "Produce", error="NOT_ENOUGH_REPLICAS")
    line.talk.from_client(produce(batch(b"b"), 2) + produce(batch(b"c"), 3))
    assert (line.client, len(line.broker)) == ([], 2)
    line.talk.from_broker(produced(0) + produced(1, 3))
    assert [frame[7] for frame in line.client] == [1, 2, 3]
    assert [(e.kind, e.outcome, e.error) for e in line.events("produced", "refused")] == [
        ("produced", "failed", "NOT_ENOUGH_REPLICAS"),
        ("produced", "acknowledged", None),
    ]


def test_a_refusal_lasts_until_it_is_ended_and_heeds_a_mute():
    line = Line()
    armed = line.arm("refuse", "Produce", error="REQUEST_TIMED_OUT", times=None)
    line.talk.from_client(WRITE * 3)
    line.talk.from_client(WRITE, deliver=False)
    line.tap.disarm(armed)
    line.talk.from_client(WRITE)
    assert (len(line.hits), len(line.client), line.broker) == (4, 3, [WRITE])


@pytest.mark.parametrize(("whose", "hit"), [("users", "app"), ("lab", "kafkalab-workload")])
def test_whose_clients_are_hit(whose, hit):
    line = Line()
    line.arm("await", "Produce", whose=whose, times=None)
    for client_id in ("app", "kafkalab", "kafkalab-workload"):
        Line(line.tap).exchange(produce(batch(b"a"), client_id=client_id), produced(0))
    assert [each.client_id for each in line.hits] == [hit]


def test_await_needs_an_answer_that_reached_the_client():
    line = Line()
    line.arm("await", "Produce")
    line.exchange(WRITE, produced(0), deliver=False)
    assert line.hits == []
    line.exchange(WRITE * 2, produced(1) * 2)
    assert len(line.hits) == 1


@pytest.mark.parametrize(
    ("ending", "stage", "error"),
    [("answer", "answered", "PRODUCER_FENCED"), ("dies", "unanswered", None), ("died", "unanswered", None)],
)
def test_a_held_request_is_delivered_on_its_old_connection(ending, stage, error):
    line = Line()
    armed = line.arm("hold", "Produce")
    thread = kept_back(line)
    assert (line.closed, outcomes(line)) == ({"client"}, [("unanswered", 1)])
    if ending == "died":
        line.talk.broker_closed()
    line.tap.disarm(armed, "release")
    thread.join()
    if ending != "died":
        assert (line.broker, line.closed) == ([WRITE], {"client"})
        line.talk.from_broker(produced(-1, error=90) if ending == "answer" else b"")
        line.talk.broker_closed()
    assert [(hit.stage, hit.error) for hit in line.hits] == [("hit", None), (stage, error)]
    assert (line.client, line.closed, outcomes(line)) == ([], {"client", "broker"}, [])


def test_a_held_request_that_is_not_released_is_never_delivered():
    line = Line()
    armed = line.arm("hold", "Produce")
    thread = kept_back(line)
    line.tap.disarm(armed)
    thread.join()
    assert (line.broker, line.closed) == ([], {"client", "broker"})


def test_at_keeps_the_connection_open():
    line = Line()
    armed = line.arm("at", "Produce")
    thread = kept_back(line)
    line.tap.disarm(armed, "release")
    thread.join()
    line.talk.from_broker(produced(0))
    assert (line.broker, line.closed, outcomes(line)) == ([WRITE], set(), [("acknowledged", 1)])


def test_a_dead_senders_waiting_requests_are_discarded_and_no_others():
    first = Line(port=1)
    second, stranger = Line(first.tap, port=2), Line(first.tap, port=3)
    armed = first.arm("at", "Produce", ports=[1, 2], halts=True)
    stranger.talk.from_client(WRITE)
    threads = [kept_back(first), threading.Thread(target=second.talk.from_client, args=(WRITE + WRITE,))]
    threads[1].start()
    until(lambda: second.talk._pending)
    stranger.talk.from_client(WRITE)
    first.tap.disarm(armed, "discard")
    for thread in threads:
        thread.join()
    assert (first.broker, second.broker, stranger.broker) == ([], [], [WRITE, WRITE])
    assert (first.closed, second.closed, stranger.closed) == ({"client", "broker"}, {"client"}, set())


def test_a_misspelt_rule_is_refused():
    with pytest.raises(UsageError, match='did you mean "Produce"'):
        Rule("r", "hold", "Prodcue")
    with pytest.raises(UsageError, match='did you mean "NOT_COORDINATOR"'):
        Rule("r", "refuse", "Heartbeat", error="NOT_COORDINATR")

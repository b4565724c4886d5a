"""Steps at one request, played on the real tap library, with a client that says what the test tells it to."""

import threading
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

import pytest

from kafkalab.errors import LabError
from kafkalab.history.events import Fault, RequestHit, StepDone
from kafkalab.history.wire_events import Committed, Fetched, Joined, Produced
from kafkalab.lab.injector import Injector
from kafkalab.run.context import RunContext
from kafkalab.run.steps import player
from kafkalab.run.steps.requests import Requests
from kafkalab.scenario.loading import read_scenario
from kafkalab.spec.views import Situation
from kafkalab.system.witnesses.tap import Traffic
from tests.fake_lab import fake_lab
from tests.proxy.building import Line, batch, produce, produced, serving, until

BRIEFLY = {"within": "50ms"}
REFUSE = {"refuse": "Produce", "with": "NOT_ENOUGH_REPLICAS"}
WRITES = Produced(0, 1, 1, "orders", 0, "all", True, False, "acknowledged", [1])
CONSUMES = (
    Joined(0, 1, "billing"),
    Fetched(0, 1, "orders", 0, 0, 1, "read_committed"),
    Committed(0, 1, "billing", "orders", 0, 1, False),
)


class Run:
    """`said` has what the user's service was told."""

    def __init__(self, lab, tap, cleanup):
        self.lab, self.tap, self._cleanup = lab, tap, cleanup
        self.events, self.said, self.lines, self.service = [], [], [], None
        self.error = 0  # what the broker answers
        self._over = threading.Event()
        cleanup.callback(self._over.set)

    def with_service(self, *seen):
        traffic = Traffic()
        for event in seen:
            traffic.note(event)
        self.service = SimpleNamespace(
            tapped=bool(seen),
            traffic=traffic,
            habits=SimpleNamespace(period=0),
            check=list,
            requests=dict,
            instances=SimpleNamespace(meant_by=lambda _: None, named=list),
            before_fault=lambda: self.said.append("before the fault"),
            before_mending=lambda prolong: self.said.append("before mending"),
            changed=self.said.append,
        )

    def write(self, client_id):
        self.lines.append(line := Line(self.tap))
        line.talk.from_client(produce(batch(b"a"), client_id=client_id))
        if line.broker:
            line.talk.from_broker(produced(0, error=self.error))

    def keep_writing(self, client_id="kafkalab-workload", most=None):
        """One Produce after another, each on its own connection, whenever a rule is in force."""

        def writing():
            for _ in range(most) if most else count():
                while not self.tap.rules:
                    if self._over.wait(0.002):
                        return
                threading.Thread(target=self.write, args=(client_id,), daemon=True).start()
                if self._over.wait(0.02):
                    return

        threading.Thread(target=writing, daemon=True).start()

    def play(self, *steps, **blocks):
        (scenario,) = read_scenario({"steps": [*steps, {"expect": {"isr": "all"}}], **blocks})
        watch = SimpleNamespace(
            worker=SimpleNamespace(require_alive=list),
            situation=lambda since: Situation(self.lab.spec, {}, [], (), None),
        )
        recorder = SimpleNamespace(now=float, add=self.events.append)
        context = RunContext(
            self.lab,
            scenario,
            recorder,
            watch,
            SimpleNamespace(issued=0),
            "own",
            ("own", 0),
            "group",
            {},
            None,
        )
        self.requests = Requests(context, self.service)
        self._cleanup.callback(self.requests.close)
        stepper = player.Stepper(context, self.service, self.requests, lambda _: None, lambda _: None)
        return stepper.play(scenario.steps[:-1])

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setattr(player, "Explainer", lambda _: SimpleNamespace(remember=list))
    lab = fake_lab(monkeypatch, tmp_path)
    with ExitStack() as cleanup:
        yield Run(lab, cleanup.enter_context(serving(lab)), cleanup)


def test_a_step_is_done_when_its_hits_have_come_and_is_one_fault(run):
    run.keep_writing()
    assert run.play({"drop_answer": "Produce", "times": 3}, REFUSE, {"await": "Produce"})
    assert [(hit.action, hit.error) for hit in run.of(RequestHit)] == [
        *[("drop_answer", None)] * 3,
        ("refuse", "NOT_ENOUGH_REPLICAS"),
        ("await", None),
    ]
    assert [(f.action, f.request) for f in run.of(Fault)] == [
        ("drop_answer", "Produce"),
        ("refuse", "Produce"),
    ]
    assert [step.ok for step in run.of(StepDone)] == [True] * 3
    assert not run.tap.rules


def test_a_refusal_for_a_time_takes_every_request_and_ends_by_itself(run):
    run.keep_writing()
    assert run.play(REFUSE | {"for": "300ms"})
    assert f"for 0.3 s ({len(run.of(RequestHit))} request" in run.of(StepDone)[0].text
    assert not run.tap.rules


@pytest.mark.parametrize(("theirs", "other"), [(False, "app"), (True, "kafkalab-workload")])
def test_only_the_users_clients_are_hit_or_with_none_only_the_labs(run, theirs, other):
    if theirs:
        run.with_service(WRITES)
    run.keep_writing(other)
    assert not run.play(REFUSE | {"within": "200ms"}, {"wait": "1ms"})
    (step,) = run.of(StepDone)
    assert (step.ok, step.blind, step.problem) == (False, True, "no Produce request came in 0.2 s")
    assert not run.of(Fault) and not run.tap.rules


def test_too_few_hits_are_not_checked_and_still_a_fault(run):
    run.with_service(WRITES)
    run.keep_writing("app", most=1)
    assert run.play({"drop_answer": "Produce", "times": 3, "optional": True, "within": "1s"})
    (step,) = run.of(StepDone)
    assert (step.ok, step.skipped) == (None, "only 1 of 3 Produce requests came, and no more in 1 s")
    assert run.said == ["before the fault", "drop 3 answers to Produce"]
    assert len(run.of(Fault)) == 1


def test_overlapping_steps_are_one_fault_to_the_service_and_take_requests_in_order(run):
    run.with_service(WRITES)
    run.keep_writing("app")
    later = {"refuse": "Produce", "with": "NOT_LEADER_OR_FOLLOWER", "overlap": True}
    assert run.play(REFUSE, later, {"await": "Produce"}, {"drop_answer": "Produce"})
    assert run.said == [
        "before the fault",
        "refuse Produce with NOT_ENOUGH_REPLICAS",
        "refuse Produce with NOT_LEADER_OR_FOLLOWER",
        "before the fault",
        "drop the answer to Produce",
    ]


def test_an_overlapping_rule_is_in_force_during_the_step_above(run, monkeypatch):
    signal = run.lab.runtime.processes.signal
    monkeypatch.setattr(
        run.lab.runtime.processes, "signal", lambda *how: run.write("kafkalab-workload") or signal(*how)
    )
    assert run.play({"kill": "broker-1"}, REFUSE | {"overlap": True, "within": "10s"})
    assert [fault.action for fault in run.of(Fault)] == ["kill", "refuse"]


def test_a_held_request_is_delivered_late_and_its_answer_is_told(run):
    run.error = 45
    run.keep_writing(most=1)
    assert run.play({"hold": "Produce", "as": "late"}, {"release": "late"})
    assert run.of(StepDone)[1].text == "release late (Produce: OUT_OF_ORDER_SEQUENCE_NUMBER)"
    assert [fault.action for fault in run.of(Fault)] == ["hold", "release"]
    assert run.lines[0].client == []


def test_what_is_never_released_is_dropped(run):
    run.keep_writing(most=1)
    assert run.play({"hold": "Produce"})
    assert run.lines[0].closed == {"client"}
    run.requests.close()
    until(lambda: "broker" in run.lines[0].closed)
    assert run.lines[0].broker == []


@pytest.mark.parametrize("failure", [None, LabError("no"), KeyboardInterrupt()])
def test_a_request_waits_for_the_action_and_goes_on_however_that_ends(run, monkeypatch, failure):
    apply, delivered = Injector.apply, []

    def watched(*how):
        delivered.append(list(run.lines[0].broker))
        if failure:
            raise failure
        return apply(*how)

    monkeypatch.setattr(Injector, "apply", watched)
    run.with_service(WRITES)
    run.keep_writing("app", most=1)
    with pytest.raises(type(failure)) if failure else ExitStack():
        run.play({"restart": "broker-1", "at": "Produce"})
    assert delivered == ([[]] if failure else [[], []])
    assert "before mending" not in run.said
    until(lambda: run.lines[0].broker)


def test_steps_that_depend_on_a_skipped_one_are_skipped(run):
    optional = {"optional": True, **BRIEFLY}
    assert run.play(
        {"kill": "broker-1", "as": "old", "at": "Fetch", **optional},
        {"await": "Metadata", "overlap": True, "optional": True},
        {"name": {"same": "old"}},
        {"each": "same", "steps": [{"wait": "1ms"}]},
        {"expect": {"leader": "old"}},
        {"hold": "EndTxn", "as": "late", **optional},
        {"release": "late"},
    )
    assert [step.skipped for step in run.of(StepDone)] == [
        "no Fetch request came in 0.05 s",
        "the step that should provoke its request was skipped",
        "the step that should name old was skipped",
        "the step that should name same was skipped",
        "the step that should name old was skipped",
        "the lab's producer uses no transactions",
        "no request was held as late",
    ]
    assert not run.of(Fault) and not run.tap.rules


@pytest.mark.parametrize(
    ("seen", "request_name", "reason"),
    [
        ((), "Produce", "none of your traffic passes the tap"),
        (CONSUMES, "Produce", "your service has written nothing"),
        (
            [Produced(0, 1, 1, "orders", 0, "0", False, False, "sent", [1])],
            "Produce",
            "your service sends acks=0, which has no answer",
        ),
        ([WRITES], "Fetch", "your service has read nothing"),
        ([WRITES], "Heartbeat", "your service is in no consumer group"),
        (CONSUMES[:2], "OffsetCommit", "your service has committed no offset outside a transaction"),
    ],
)
def test_what_a_service_never_sends_is_skipped_without_waiting(run, seen, request_name, reason):
    run.with_service(*seen)
    assert run.play({"drop_answer": request_name, "optional": True})
    assert (run.of(StepDone)[0].skipped, run.said) == (reason, [])
    assert run.tap.active == bool(seen)


def test_with_no_tap_a_step_that_is_not_optional_leaves_no_verdict(run):
    run.with_service()
    assert not run.play(REFUSE)
    assert run.of(StepDone)[0].blind


def test_a_tap_that_dies_is_the_labs_trouble_and_no_skip(run):
    threading.Thread(
        target=lambda: until(lambda: run.tap.rules) or run.tap.server.close(), daemon=True
    ).start()
    with pytest.raises(LabError, match="tap has stopped answering"):
        run.play(REFUSE | {"optional": True})

"""The waiting itself, on a scripted context and a clock that moves only when slept on. Nothing here is Kafka."""

from types import SimpleNamespace

import pytest

from kafkalab.cluster.probe import Attempt
from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import LabError
from kafkalab.expectations.lagging import Lagging
from kafkalab.expectations.members import Isr
from kafkalab.expectations.retired import Retired
from kafkalab.expectations.roles import Controller
from kafkalab.expectations.writes import Writes
from kafkalab.run.steps import expect as expect_step
from kafkalab.run.steps import probes, settings
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.steps import Expect
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.timers import Deadlines
from kafkalab.spec.views import PartitionView, Situation, View

SPEC = ClusterOptions().spec()
KEY = ("orders", 0)
BEGAN = 1000.0
FAILOVER, WITHIN = Deadlines.of(SPEC).failover, Deadlines.of(SPEC).within
FULL, SHRUNK, SILENT = (1, 2, 3), (1, 2), None
ALL, NONE = Isr(all=True), Controller(none=True)
ANSWERS = {"accepted": Attempt("acknowledged", 0), "stalled": Attempt("unknown", error="NO_ANSWER")}


def script(first, *changes):
    """A value over the seconds of a step: `first`, and then each (second, value)."""
    return lambda t: [first, *(value for second, value in changes if t >= second)][-1]


class ScriptedContext:
    """Brokers are asked every 0.1 s. `sampled` maps the time to that of the last sample, for a stuck observer."""

    def __init__(self, *, isr=None, writes=None, controller=None, sampled=None, quorum_sampled=None, down=()):
        self.t, self.tried_at = 0.0, []
        self._isr, self._writes = isr or script(FULL), writes
        self._controller, self._down = controller or script("controller-1"), down
        self._sampled, self._quorum_sampled = sampled or (lambda t: t), quorum_sampled or (lambda t: t)
        self.lab = SimpleNamespace(deadlines=Deadlines.of(SPEC), within=WITHIN)
        self.scenario = Scenario("scripted", None, "", ())
        self.watch = self

    def monotonic(self):
        return BEGAN + self.t

    def sleep(self, seconds):
        self.t += seconds
        assert self.t < 300, "the step never ends"

    @property
    def controller_asked(self):
        return BEGAN + self._quorum_sampled(self.t)

    def situation(self, since=0, seen_by=None):
        asked = self._sampled(self.t) // 0.1 * 0.1
        isr = self._isr(asked)
        isrs = isr if isinstance(isr, dict) else dict.fromkeys(FULL, isr)
        views = {
            broker: View(broker, BEGAN + asked, FULL, 0, {KEY: PartitionView(1, 0, FULL, seen)})
            for broker, seen in isrs.items()
            if seen is not SILENT and BEGAN + asked > since
        }
        witnesses = [seen_by] if seen_by else [n.id for n in SPEC.brokers if n.name not in self._down]
        return Situation(SPEC, views, witnesses, self._down, self._controller(self._quorum_sampled(self.t)))

    def write(self, partition, via, timeout, **_):
        self.tried_at.append(self.t)
        word = self._writes(self.t)
        return ANSWERS.get(word) or Attempt("unknown", error=word, code=1)

    def own_partition(self, partition):
        return partition

    def own_leader(self, partition, seen_by=None):
        return 1

    def in_background(self, work):
        work()


class Names:
    key = KEY

    def resolve(self, target):
        return tuple({"old": "broker-3"}.get(word, word) for word in target)

    def nodes(self, target):
        return [SPEC.node(name) for name in self.resolve(target)]


@pytest.fixture
def expect(monkeypatch):
    def wait(context, *expected, within=None, for_=None, seen_by=None, meanwhile=lambda: None):
        for module in (expect_step, probes):
            monkeypatch.setattr(module, "time", context)
        step = Expect(expect=expected, within=within, for_=for_, seen_by=seen_by)
        return expect_step.await_expectation(context, step, Names(), meanwhile)

    return wait


def about(seconds):
    return pytest.approx(seconds + 0.25, abs=0.3)


def test_it_ends_as_soon_as_the_expectation_holds(expect):
    context = ScriptedContext(isr=script(FULL, (4, SHRUNK)))
    outcome = expect(context, Isr(without="old"))
    assert (outcome.problem, context.t) == (None, about(4))
    assert outcome.expected[0].without == ("broker-3",)


@pytest.mark.parametrize(("within", "waited"), [(None, WITHIN), (8, 8)])
def test_a_failure_says_what_was_seen_and_for_how_long(expect, within, waited):
    context = ScriptedContext(isr=script((1,), (3, SHRUNK)))
    problem = expect(context, ALL, within=within).problem
    assert problem == f"after {waited:.0f} s, the ISR is broker-1, broker-2 (for {waited - 3:.0f} s)"


def test_a_sample_from_before_the_step_counts_for_nothing(expect):
    context = ScriptedContext(sampled=lambda t: -0.1)
    assert "broker-1 does not answer" in expect(context, ALL, within=2).problem


def test_nor_does_an_old_answer_of_the_quorum(expect):
    context = ScriptedContext(quorum_sampled=lambda t: -0.1)
    assert "the quorum does not answer" in expect(context, Controller(is_="controller-1"), within=2).problem


@pytest.mark.parametrize(
    ("context", "expected", "blind"),
    [
        ({"isr": script(SHRUNK, (1, SILENT))}, {"expect": [ALL]}, True),
        ({"isr": script({1: FULL, 2: SILENT, 3: FULL})}, {"expect": [Lagging(target="broker-2")]}, True),
        ({"isr": script({1: FULL, 2: SILENT, 3: FULL})}, {"expect": [ALL]}, True),
        ({"quorum_sampled": lambda t: -0.1}, {"expect": [Controller(is_="controller-2")]}, True),
        ({"sampled": lambda t: min(t, 1)}, {"expect": [ALL], "for_": 3}, True),
        ({"isr": script({1: FULL, 2: SILENT, 3: SHRUNK})}, {"expect": [ALL]}, False),
        ({"isr": script({1: SHRUNK, 2: SILENT, 3: SHRUNK})}, {"expect": [ALL]}, False),
        ({"isr": script(SILENT, (1, SHRUNK))}, {"expect": [ALL]}, False),
        ({"down": ["broker-1", "broker-2", "broker-3"]}, {"expect": [ALL]}, False),
        ({"isr": script(SHRUNK), "quorum_sampled": lambda t: -0.1}, {"expect": [NONE, ALL]}, False),
        ({"isr": script(SILENT), "down": ["controller-1", "controller-2"]}, {"expect": [ALL]}, False),
        ({"isr": script(SILENT), "down": ["broker-3"]}, {"expect": [ALL], "seen_by": "old"}, False),
    ],
)
def test_silence_alone_refutes_nothing_but_one_answer_does(expect, context, expected, blind):
    beside = {key: value for key, value in expected.items() if key != "expect"}
    outcome = expect(ScriptedContext(**context), *expected["expect"], within=5, **beside)
    assert (outcome.problem is not None, outcome.blind) == (True, blind)


@pytest.mark.parametrize(
    ("silent_from", "blind", "said"),
    [(19, False, "NOT_ENOUGH_REPLICAS"), (1, True, "broker-2 does not answer")],
)
def test_a_silence_at_the_last_moment_does_not_hide_a_refusal(expect, silent_from, blind, said):
    isr = script(FULL, (silent_from, {1: FULL, 2: SILENT, 3: FULL}))
    outcome = expect(
        ScriptedContext(isr=isr, writes=script("NOT_ENOUGH_REPLICAS")), Writes(state="accepted"), within=20
    )
    assert (outcome.blind, said in outcome.problem) == (blind, True)


def test_for_fails_when_one_broker_sees_it_break_while_another_is_silent(expect):
    context = ScriptedContext(isr=script(FULL, (2, {1: SHRUNK, 2: SHRUNK, 3: SILENT}), (2.5, FULL)))
    assert expect(context, ALL, for_=3).problem.endswith("and then the ISR is broker-1, broker-2")


def test_the_outcome_holds_the_view_that_met_it(expect):
    context = ScriptedContext(isr=script(FULL, (1, SHRUNK), (1.2, (1,))))
    assert expect(context, Isr(count=2)).seen.isr == SHRUNK


def test_for_lasts_until_a_sample_from_its_end(expect):
    context = ScriptedContext(isr=script(SHRUNK, (1, FULL)))
    assert (expect(context, ALL, for_=3).problem, context.t) == (None, about(4))
    late = ScriptedContext(sampled=lambda t: min(t, 2) if t < 4 else t)
    assert (expect(late, ALL, for_=3).problem, late.t) == (None, about(4))


def test_for_needs_the_quorums_answer_from_its_end_too(expect):
    context = ScriptedContext(quorum_sampled=lambda t: min(t, 0.5))
    assert expect(context, Controller(is_="controller-1"), for_=10).problem is not None


def test_for_may_be_longer_than_within(expect):
    context = ScriptedContext()
    assert (expect(context, ALL, within=1, for_=10).problem, context.t) == (None, about(10))


def test_for_fails_when_it_breaks_even_if_it_would_come_back(expect):
    context = ScriptedContext(isr=script(FULL, (2, SHRUNK), (2.3, FULL)))
    problem = expect(context, ALL, for_=3).problem
    assert problem.startswith("it held for ")
    assert (problem.partition(", and then ")[2], context.t) == ("the ISR is broker-1, broker-2", about(2))


def test_for_fails_on_one_refused_write(expect):
    context = ScriptedContext(writes=script("accepted", (2, "NOT_ENOUGH_REPLICAS"), (2.3, "accepted")))
    problem = expect(context, Writes(state="accepted"), for_=3).problem
    assert problem.endswith("and then writes are refused with NOT_ENOUGH_REPLICAS")


def test_a_gap_restarts_for(expect):
    context = ScriptedContext(isr=script(FULL, (2, {1: FULL, 2: SILENT, 3: FULL}), (2.5, FULL)))
    assert (expect(context, ALL, for_=3).problem, context.t) == (None, about(5.5))


def test_a_gap_restarts_for_also_after_within_has_passed(expect):
    context = ScriptedContext(isr=script(FULL, (30, SILENT), (31, FULL)))
    assert (expect(context, ALL, for_=40).problem, context.t) == (None, about(71))


def test_gaps_that_keep_coming_end_the_step(expect):
    context = ScriptedContext(isr=lambda t: SILENT if t % 2 > 1.5 else FULL)
    assert expect(context, ALL, for_=3).problem is not None


def test_for_survives_a_change_that_it_does_not_speak_of(expect):
    context = ScriptedContext(isr=script((1,), (2, {1: SHRUNK, 2: (1,), 3: (1,)}), (2.2, SHRUNK)))
    assert expect(context, Isr(without="old"), for_=3).problem is None


def test_a_dead_node_counts_only_under_for_or_seen_by(expect):
    def after_a_kill(**how):
        return expect(ScriptedContext(down=["broker-3"]), ALL, within=1, **how).problem

    assert "though broker-3 is down" in after_a_kill()
    assert after_a_kill(for_=1) is after_a_kill(seen_by="broker-1") is None


def test_seen_by_asks_that_broker_alone(expect):
    split = script({1: SHRUNK, 2: SHRUNK, 3: FULL})
    outcome = expect(ScriptedContext(isr=split), ALL, seen_by="old")
    assert (outcome.problem, outcome.seen_by) == (None, 3)
    assert "the brokers disagree" in expect(ScriptedContext(isr=split), ALL, within=1).problem


def test_all_keys_must_hold_together(expect):
    context = ScriptedContext(isr=script(FULL, (2, SHRUNK)), writes=script("accepted", (2, "stalled")))
    outcome = expect(context, Isr(count=2), Writes(state="accepted"), within=4)
    assert "writes are stalled" in outcome.problem
    assert outcome.tried == {"writes": "stalled"}
    assert min(context.tried_at) >= 2


@pytest.mark.parametrize("wanted", ["REQUEST_TIMED_OUT", "stalled", "blocked"])
def test_the_brokers_own_timeout_meets_its_name_and_stalled(expect, wanted):
    assert expect(ScriptedContext(writes=script("REQUEST_TIMED_OUT")), Writes(state=wanted)).problem is None


def test_silence_is_not_the_brokers_own_timeout(expect):
    outcome = expect(ScriptedContext(writes=script("stalled")), Writes(state="REQUEST_TIMED_OUT"), within=2)
    assert "writes are stalled" in outcome.problem


def test_an_error_must_be_the_one_that_was_named(expect):
    context = ScriptedContext(
        writes=script("stalled", (1, "NOT_LEADER_OR_FOLLOWER"), (2, "NOT_ENOUGH_REPLICAS"))
    )
    assert (expect(context, Writes(state="NOT_ENOUGH_REPLICAS")).problem, context.t) == (None, about(2))


@pytest.mark.parametrize("word", ["stalled", "blocked"])
@pytest.mark.parametrize("for_", [None, 1])
def test_a_stall_no_longer_than_a_failover_is_none(expect, word, for_):
    context = ScriptedContext(writes=script("stalled", (FAILOVER - 0.5, "accepted")))
    assert "writes are accepted" in expect(context, Writes(state=word), for_=for_).problem


def test_one_accepted_write_restarts_a_stall(expect):
    context = ScriptedContext(writes=script("stalled", (3, "accepted"), (4, "stalled")))
    assert (expect(context, Writes(state="stalled")).problem, context.t) == (None, about(4 + FAILOVER))
    assert context.tried_at[-1] >= 4 + FAILOVER


def test_blocked_takes_refusals_and_silence_and_stalled_only_silence(expect):
    writes = script("stalled", (2, "NOT_ENOUGH_REPLICAS"))
    assert expect(ScriptedContext(writes=writes), Writes(state="blocked")).problem is None
    assert "NOT_ENOUGH_REPLICAS" in expect(ScriptedContext(writes=writes), Writes(state="stalled")).problem


def test_an_election_is_not_the_lack_of_a_controller(expect):
    election = ScriptedContext(controller=script(None, (FAILOVER - 0.5, "controller-2")))
    assert "the controller is controller-2" in expect(election, Controller(none=True)).problem
    lost = ScriptedContext(controller=script(None))
    assert (expect(lost, Controller(none=True)).problem, lost.t) == (None, about(FAILOVER))


def test_the_wait_ends_when_the_users_program_does(expect):
    context = ScriptedContext(isr=script(SHRUNK))

    def crash():
        if context.t > 2:
            raise ChildProcessError

    with pytest.raises(ChildProcessError):
        expect(context, ALL, meanwhile=crash)
    assert context.t == about(2)


def test_an_attempt_that_breaks_is_an_error_and_no_stall(expect):
    def writes(t):
        if t > 1:
            raise LabError("this Kafka is too old")
        return "stalled"

    with pytest.raises(LabError, match="too old"):
        expect(ScriptedContext(writes=writes), Writes(state="stalled"))


@pytest.mark.parametrize(("until", "ended"), [(1.5, (False, False)), (999, (True, True))])
def test_a_question_with_no_answer_fails_nothing(expect, monkeypatch, until, ended):
    def still_used(context, names):
        if 1 < context.t < until:
            raise NoAnswer("no broker answers")

    monkeypatch.setattr(settings, "still_used", still_used)
    outcome = expect(ScriptedContext(), Retired(target="old"), for_=3)
    assert (bool(outcome.problem), outcome.blind) == ended

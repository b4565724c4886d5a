"""A run whose cluster changes: broker-1 is killed at 2.05 s, and the step that ends at 4.3 s may fail."""

from kafkalab.history.events import Fault, Members, Reshaped, StepDone
from kafkalab.history.timeline import Timeline
from kafkalab.spec import changes
from kafkalab.spec.options import ClusterOptions
from kafkalab.verdict.judge import judge
from tests.history.building import changed, history, leader_kill
from tests.report.runs import reported

ZOOKEEPER = ClusterOptions(mode="zookeeper").spec()
HYBRID, MIGRATED = (changes.migrated(ZOOKEEPER, phase) for phase in ("hybrid", "finalize"))
LIFE = [
    *leader_kill(mode="zookeeper"),
    Reshaped(1, HYBRID),
    Reshaped(6, MIGRATED),
    Reshaped(7, changes.upgraded(MIGRATED, "4.3")),
]


def spans(found):
    return [(span.start, span.value) for span in found]


def test_the_timeline_has_phases_versions_and_the_nodes_that_came_and_went():
    timeline = Timeline.of(history(LIFE))
    assert spans(timeline.phases) == [
        (0, "Kafka 3.9.2 on ZooKeeper"),
        (1, "migration: hybrid"),
        (6, "Kafka 3.9.2 on KRaft"),
        (7, "upgrade to 4.3.2, not finalized"),
    ]
    assert spans(timeline.versions["broker-2"])[1:] == [
        (1, "3.9.2 · hybrid"),
        (6, "3.9.2 · KRaft"),
        (7, "4.3.2 · KRaft"),
    ]
    assert spans(timeline.nodes["controller-1"]) == [(1, "up")]
    assert spans(timeline.nodes["zookeeper-1"]) == [(0, "up"), (6, "removed")]


def test_the_report_draws_them(tmp_path):
    assert reported(tmp_path / "run", LIFE).verdict == "pass"
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "phase: migration: hybrid" in page and "broker-2: 4.3.2 · KRaft" in page


def test_a_broker_that_vanishes_is_no_excuse_once_a_new_voter_has_had_a_fault():
    dynamic = ClusterOptions(quorum="dynamic").spec()
    events = [*changed(leader_kill(spec=dynamic), StepDone, {"t": 4.3}, ok=False), Members(3.0, 2, (1, 2))]
    assert judge(history([*events, Reshaped(2.2, dynamic)])).verdict == "error"
    grown = [Reshaped(2.2, changes.with_controller(dynamic)), Fault(2.5, "stop", ("controller-4",))]
    assert judge(history([*events, *grown])).verdict == "fail"

"""Transactions in a scenario file: the defaults, the mistakes, the coordinator's word, and who plays a variant."""

from dataclasses import replace

import pytest

from kafkalab.errors import UsageError
from kafkalab.run.plan import Asked, plan
from kafkalab.run.steps.targets import Targets
from kafkalab.scenario.catalogue import find
from kafkalab.scenario.dump import to_data
from kafkalab.scenario.loading import read_scenario
from kafkalab.scenario.transactions import needs_coordinator
from kafkalab.spec.cluster import TXN_RF
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.views import Situation
from kafkalab.system.description import Description
from kafkalab.system.parts import program
from tests.fake_lab import fake_lab

WORD = "transaction-coordinator"
ON = {"producer": {"transactional": True}}
BEGIN, COMMIT = {"transaction": "begin"}, {"transaction": "commit"}


def document(*steps, **blocks):
    return {"steps": [*steps, {"expect": {"isr": "all"}}], **blocks}


@pytest.mark.parametrize(("topic", "partitions"), [({}, 2), ({"partitions": 1}, 1)])
def test_a_transactional_topic_has_two_partitions_unless_it_says_otherwise(topic, partitions):
    (scenario,) = read_scenario(document(BEGIN, topic=topic, variants={"mine": {"service": True}}, **ON))
    assert (scenario.topic.partitions, scenario.with_service) == (partitions, True)
    assert read_scenario(to_data(scenario)) == (scenario,)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (document(BEGIN), "the lab's producer uses no transactions"),
        (document(outcome={"torn": "some"}), "torn is a check of transactions"),
        (document(producer={"transactional": True, "acks": 1}), "transactions need acks all"),
        (document(COMMIT, **ON), "no transaction is open here"),
        (document(BEGIN, BEGIN, **ON), "a transaction is already open here"),
        (document(BEGIN | {"gets": "fenced"}, **ON), '"gets" is for a commit or an abort'),
        (document({"kill": WORD}, {"start": WORD}), "picks a running one"),
        (document({"kill": WORD}, {"kill": "leader", "as": WORD}), "is not in force here"),
    ],
)
def test_mistakes(file, message):
    with pytest.raises(UsageError, match=message):
        read_scenario(file)


@pytest.mark.parametrize(
    ("file", "services"),
    [
        (document({"kill": "leader", "as": WORD}, {"start": WORD}), []),
        (document({"name": {WORD: "leader"}}, {"kill": WORD}, {"wipe": WORD}), []),
        (
            document(
                {"kill": WORD}, {"wipe": WORD}, cluster={"rack": {WORD: ["broker-1"], "b": ["broker-2"]}}
            ),
            [],
        ),
        (document({"kill": WORD}, {"start": WORD}), [WORD]),
    ],
)
def test_a_name_a_rack_or_a_service_keeps_the_word(file, services):
    (scenario,) = read_scenario(file, services)
    assert not needs_coordinator(scenario)


def test_the_word_is_looked_up_by_transactional_id_unless_it_is_a_name(monkeypatch, tmp_path):
    lab = fake_lab(monkeypatch, tmp_path)
    brokers = {("invoicer", True): 3}
    monkeypatch.setattr(
        type(lab.coordinators), "find", lambda _, key, transactional: brokers[key, transactional]
    )
    targets = Targets(
        lab, lambda _: Situation(lab.spec, {}, []), ("t", 0), "group", {}, 1, transactional_id="invoicer"
    )
    assert targets.resolve([WORD]) == ("broker-3",)
    assert replace(targets, names={WORD: ("broker-1",)}).resolve([WORD]) == ("broker-1",)
    with pytest.raises(UsageError, match="only a scenario has"):
        Targets.by_hand(lab).resolve([WORD])


@pytest.mark.parametrize(
    "file", [document({"kill": WORD}), document({"expect": {"transactions": "accepted"}}), document(**ON)]
)
def test_a_cluster_that_can_have_no_coordinator_is_refused_before_it_starts(file):
    asked = Asked(ClusterOptions(brokers=2, settings={TXN_RF: "3"}))
    with pytest.raises(UsageError, match="can have no transaction coordinator"):
        plan([("mine", file)], [asked])


def test_late_commit_tears_the_labs_transaction_only_where_there_is_no_service():
    files = [("late-commit", find("late-commit"))]
    (alone,), (beside,) = (
        plan(files, [Asked()]),
        plan(files, [Asked()], client=Description(program(("true",)))),
    )
    assert (alone.scenario.expected()["torn"], alone.needs_own_lab) == ("some", None)
    assert "torn" not in beside.scenario.expected()
    with pytest.raises(UsageError, match="is played only with your service"):
        plan(files, [Asked()], variants=["service"])
    with pytest.raises(UsageError, match="needs acks all"):
        plan(files, [Asked(acks="1")])

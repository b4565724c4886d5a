"""The live audit's predictions, against what killing each broker of a real lab does."""

import json
import random
from dataclasses import replace

import pytest

from kafkalab.errors import KafkaRefusal
from kafkalab.lab import health, topics
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.changes.reshape import Reshaper
from kafkalab.lab.injector import Injector
from kafkalab.model.partition import Failure
from kafkalab.model.uses import Use
from kafkalab.predict import experiment, studies
from kafkalab.predict.experiment import WORKS, Subject
from kafkalab.spec.options import ClusterOptions
from tests.cli.test_audit import run

pytestmark = pytest.mark.kafka


def audited(address):
    done = run("--bootstrap-server", address, "--json")
    assert done.stdout, repr(done.exception)
    return done.exit_code, json.loads(done.stdout)


@pytest.mark.extra
def test_the_predictions_for_each_broker_agree_with_what_killing_it_does():
    chance = random.Random(2026)
    options = ClusterOptions(brokers=4, controllers=1, settings={"offsets.topic.replication.factor": "2"})
    with studies.temporary_lab(options, Hosting(), lambda _: None) as lab:
        subjects = []
        for number in range(20):
            replicas = chance.sample([node.id for node in lab.spec.brokers], number % 4 + 1)
            # None leaves min ISR to the brokers. Some are above the number of replicas.
            min_isr = chance.choice([None, 1, 2, 3, 4])
            config = {"min.insync.replicas": str(min_isr)} if min_isr else {}
            topics.create(lab, f"placed-{number}", config=config, assignment=[replicas])
            subjects += [Subject(use, f"placed-{number}") for use in (Use.SAFE_WRITES, Use.FAST_WRITES)]
        # Each internal topic of a lab has one partition, so any name stands for all.
        subjects += [Subject(use, "placed-0", "trial") for use in (Use.GROUPS, Use.TRANSACTIONS)]
        experiment.locate(lab, subjects)
        address = ",".join("{}:{}".format(*each) for each in lab.addresses("client").values())
        for node in lab.spec.brokers:
            outage = next(each for each in audited(address)[1]["outages"] if each["down"] == node.name)
            stopping = {stop["use"]: stop["topics"] for stop in outage["stops"]}
            predicted = {
                (each.use, each.topic)
                for each in subjects
                if each.use in stopping and (each.name or each.topic in stopping[each.use])
            }
            *_, trials = experiment.predict_and_observe(lab, subjects, [Failure(node.name)])
            observed = {(t.subject.use, t.subject.topic) for t in trials if t.observed != WORKS}
            assert observed == predicted, node.name
            assert predicted
            Injector(lab).restore()
            health.wait_healthy(lab)


@pytest.mark.extra
def test_with_zookeeper_no_topic_is_placed_while_only_some_brokers_have_a_rack():
    options = ClusterOptions(mode="zookeeper", brokers=2, controllers=1, racks=2)
    with studies.temporary_lab(options, Hosting(), lambda _: None) as lab:
        lab.admin.create_topic("before", 1)
        with lab.locked():
            Reshaper(lab).roll(lab.spec.with_node(replace(lab.spec.brokers[1], rack=None)))
        with pytest.raises(KafkaRefusal, match="UNKNOWN_SERVER_ERROR"):
            lab.admin.create_topic("after", 1)
        assert "Not all brokers have rack information" in "".join(map(lab.runtime.logs, lab.spec.brokers))

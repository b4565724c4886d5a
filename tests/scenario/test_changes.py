"""A change that cannot work is refused before a lab starts, on the cluster as the steps before it leave it."""

import pytest

from kafkalab.errors import UsageError
from kafkalab.lab.blueprints import Hosting
from kafkalab.run.plan import Asked, plan
from kafkalab.scenario.catalogue import find

OLD, ZOOKEEPER = {"mode": "kraft", "kafka": "3.9"}, {"mode": "zookeeper"}


def planned(cluster, *steps, hosting=None):
    document = {"cluster": cluster, "steps": [*steps, {"expect": {"isr": "all"}}]}
    return plan([("mine", document)], [Asked(hosting=hosting or Hosting())])[0]


@pytest.mark.parametrize(
    ("cluster", "steps", "message"),
    [
        (OLD, [{"upgrade": "4.3"}, {"upgrade": "finalize"}, {"upgrade": "3.9"}], "cannot go back"),
        (OLD, [{"upgrade": "4.3"}, {"expect": {"elr": "none"}}], "keeps no eligible"),
        (OLD, [{"upgrade": "3.9"}], "run Kafka 3.9.2 already"),
        (OLD, [{"upgrade": "latest"}], "unknown Kafka version"),
        (OLD, [{"migrate": "hybrid"}], "nothing to migrate"),
        (OLD, [{"add_controller": 1}], "a static quorum cannot gain"),
        (OLD, [{"remove": "leader"}], "2 brokers would remain"),
        (OLD, [{"remove": "brokers"}], "takes one node"),
        (OLD, [{"add_broker": 1}, {"remove": "broker-2"}, {"kill": "broker-2"}], "has no broker-2"),
        (OLD, [{"configure": {"min_isr": 1}, "topic": "a b"}], "a topic's name"),
        (OLD, [{"kill": "leader"}, {"upgrade": "4.3"}], '"kill" still holds'),
        ({"brokers": 4}, [{"remove": "leader"}, {"remove": "leader"}], "2 brokers would remain"),
        (OLD, [{"each": "brokers", "steps": [{"upgrade": "4.3"}]}], "cannot be repeated"),
        ({"brokers": 4}, [{"remove": "leader", "as": "old"}, {"kill": "old"}], "has been removed"),
        ({"log_dirs": 2}, [{"fail_disk": "broker-1"}, {"wipe": "broker-1"}], "is running here"),
        (OLD, [{"fail_disk": "leader", "if_spare": True}], "if_spare"),
        (OLD, [{"kill": "controller-1"}, {"wipe": "controller-1", "if_spare": True}], "cannot tell"),
        ({"set": {"controller:min.insync.replicas": "abc"}}, [], 'replicas is "abc"'),
        (ZOOKEEPER, [{"migrate": "dual-write"}, {"upgrade": "4.3"}], "has no ZooKeeper mode"),
        (ZOOKEEPER, [{"migrate": "hybrid"}, {"migrate": "hybrid"}], "in hybrid already"),
        (ZOOKEEPER, [{"migrate": "hybrid"}, {"add_broker": 1}], "mid-migration"),
        (ZOOKEEPER, [{"migrate": "finalize"}, {"kill": "zookeeper-1"}], "has no zookeeper-1"),
        (ZOOKEEPER, [{"kill": "controller-1"}, {"migrate": "provision"}], "has no controller-1"),
    ],
)
def test_refused(cluster, steps, message):
    with pytest.raises(UsageError, match=message):
        planned(cluster, *steps)


def test_an_image_of_one_version_cannot_be_upgraded():
    with pytest.raises(UsageError, match="holds one version"):
        planned(OLD, {"upgrade": "4.3"}, hosting=Hosting(image="mine:3.9"))
    assert planned(OLD, {"upgrade": "4.3"}, hosting=Hosting(image="mine:{version}")).upgrades == ["4.3.2"]


@pytest.mark.parametrize(
    ("step", "own"),
    [
        ({"migrate": "provision"}, True),
        ({"fail_disk": "leader"}, True),
        ({"configure_cluster": {"min_isr": 1}}, True),
        ({"configure": {"min_isr": 1}, "topic": "__consumer_offsets"}, True),
        ({"configure": {"min_isr": "default"}}, False),
    ],
)
def test_a_change_for_good_gets_a_lab_of_its_own(step, own):
    assert bool(planned(ZOOKEEPER, step).needs_own_lab) == own


@pytest.mark.parametrize(
    ("cluster", "step", "spoils"),
    [
        (ZOOKEEPER, {"migrate": "provision"}, True),
        (OLD, {"upgrade": "4.3"}, True),
        ({"quorum": "dynamic"}, {"add_controller": 1}, True),
        ({"brokers": 4}, {"remove": "broker-4"}, True),
        (OLD, {"configure_cluster": {"min_isr": 1}}, True),
        (OLD, {"configure": {"min_isr": 1}, "topic": "__consumer_offsets"}, True),
        (OLD, {"configure": {"min_isr": 1}}, False),
        (OLD, {"kill": "leader"}, False),
    ],
)
def test_a_changed_lab_is_not_left_to_the_next_run(cluster, step, spoils):
    assert planned(cluster, step).spoils_lab == spoils


def test_the_lesson_on_elr_differs_only_in_the_controllers_file():
    plays = plan([("elr", find("elr-lowers-min-isr"))], [Asked()])
    assert [play.spec.controller_settings for play in plays] == [{"min.insync.replicas": None}, {}]
    assert plays[0].spec.settings == plays[1].spec.settings


def test_a_removed_broker_can_be_expected_to_be_absent():
    absent = {
        "expect": {"retired": "broker-4", "isr": {"without": "broker-4"}, "leader": {"not": "broker-4"}}
    }
    mended = [{"pause": "broker-1"}, {"kill": "broker-1"}, {"start": "all"}]
    assert planned({"brokers": 4}, *mended, {"remove": "broker-4"}, absent).needs_own_lab

import pytest

from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.review import differences, warnings


def spec(**options):
    return ClusterOptions(**options).spec()


@pytest.mark.parametrize("options", [{}, {"brokers": 1, "controllers": 1}, {"controllers": 5}])
def test_a_sound_spec_and_a_single_node_get_no_warning(options):
    assert warnings(spec(**options)) == []


def test_each_fragility_is_named():
    minimum, quorum = warnings(spec(mode="zookeeper", controllers=4, min_isr=3))
    assert minimum.startswith("min.insync.replicas equals the replication factor (3)")
    assert quorum == "a quorum of 4 survives no more failures than a quorum of 3"


def test_the_same_cluster_in_other_words_does_not_differ():
    assert differences(spec(), spec(kafka="4.3", brokers=3, settings={"min.insync.replicas": "2"})) == []


@pytest.mark.parametrize(
    ("wanted", "first"),
    [
        ({"brokers": 5}, "the number of brokers is 3, not 5"),
        ({"controllers": 5}, "the size of the quorum is 3, not 5"),
        ({"mode": "kraft-combined"}, "mode is kraft, not kraft-combined"),
        ({"kafka": "4.1"}, "kafka is 4.3.2, not 4.1.2"),
        ({"timers": "kafka"}, "timers is fast, not kafka"),
        ({"min_isr": 1}, "min.insync.replicas is 2, not 1"),
        ({"racks": 1}, "the rack of broker-1 is unset, not rack-a"),
        ({"settings": {"log.retention.ms": "1"}}, "log.retention.ms is unset, not 1"),
    ],
)
def test_a_difference_gives_what_runs_and_what_was_asked_for(wanted, first):
    assert differences(spec(), spec(**wanted))[0] == first

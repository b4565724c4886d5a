from itertools import permutations

from hypothesis import given, settings

from kafkalab.audit.survival import Survival
from kafkalab.model.partition import Failure
from kafkalab.model.uses import Use, worst_case
from kafkalab.spec.options import ClusterOptions
from tests.model.clusters import clusters


@settings(derandomize=True, deadline=None, database=None, max_examples=120)
@given(clusters())
def test_the_few_sequences_find_all_that_trying_every_one_finds(spec):
    for size in range(min(3, len(spec.nodes)) + 1):
        everything = {
            use
            for nodes in permutations(spec.nodes, size)
            for use, prediction in worst_case(spec, [Failure(node.name) for node in nodes]).items()
            if not prediction.works
        }
        assert {stop.use for stop in Survival(spec).stops(size)} == everything


def test_a_large_cluster_survives_what_its_weakest_part_does():
    options = ClusterOptions(brokers=50, controllers=9, replication_factor=9, min_isr=2, racks=25)
    assert Survival(options.spec()).survives() == 4


def test_the_rack_that_holds_most_of_the_quorum_stops_failover():
    table = Survival(ClusterOptions(brokers=4, racks=2, replication_factor=4).spec()).table()
    stopped = {row.rack: {stop.use for stop in row.stops} for row in table if row.rack}
    assert stopped == {"rack-a": set(Use), "rack-b": set()}

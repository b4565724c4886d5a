from pathlib import Path

import pytest

from kafkalab.runtimes.local import configuration
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.options import ClusterOptions

ELECTION = "controller.quorum.election.timeout.ms"


def election_timers(**options):
    spec = ClusterOptions(brokers=2, controllers=1, **options).spec()
    ports = {node.name: dict.fromkeys(configuration.port_purposes(node), 1) for node in spec.nodes}
    blueprint = Blueprint("lab", "local", "token", "cluster", spec, ports)
    lines = {node.name: configuration.node_file(blueprint, node, Path("data")).split() for node in spec.nodes}
    return {name: line.split("=")[1] for name in lines for line in lines[name] if line.startswith(ELECTION)}


@pytest.mark.parametrize(
    ("options", "timers"),
    [
        ({}, {"broker-1": "600000", "broker-2": "600000"}),
        ({"mode": "kraft-combined"}, {"broker-2": "600000"}),
        ({"mode": "zookeeper"}, {}),
        ({"timers": "kafka"}, {}),
        ({"settings": {ELECTION: "700"}}, {"broker-1": "700", "broker-2": "700", "controller-1": "700"}),
    ],
)
def test_the_election_timer_is_put_off_only_where_no_election_depends_on_it(options, timers):
    assert election_timers(**options) == timers

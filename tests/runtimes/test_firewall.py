"""The text of the rules. The runtimes' contract tests measure what they do to real containers."""

import pytest

from kafkalab.lab.state import NetworkFault, rules_of
from kafkalab.runtimes.docker.firewall import Host, ruleset
from kafkalab.spec.targets import CLIENTS

HOSTS = {
    "one": Host(("192.0.2.1",), (9092, 19092)),
    "two": Host(("192.0.2.2", "198.51.100.2", "2001:db8::2"), (9092, 19093)),
    "voter": Host(("192.0.2.9",), ()),
    "down": Host((), (9092,)),
}
EMPTY = ["add table inet kafkalab", "delete table inet kafkalab"]


def chains(*faults, node="one"):
    """The rules for incoming packets, and for outgoing ones."""
    lines = ruleset(node, rules_of(faults), HOSTS).splitlines()
    starts = [lines.index(f"chain {hook} {{") + 2 for hook in ("input", "output")]
    return [lines[start : lines.index("}", start)] for start in starts]


def drops(*faults, node="one"):
    return [[rule for rule in chain if rule.endswith(" drop")] for chain in chains(*faults, node=node)]


def verdicts(chain):
    return [rule.split()[-1] for rule in chain]


@pytest.mark.parametrize("faults", [[], [NetworkFault("cut", "two", ("one",))]])
def test_a_node_with_no_fault_of_its_own_is_left_with_no_table(faults):
    assert ruleset("one", rules_of(faults), HOSTS).splitlines() == EMPTY


def test_new_rules_replace_the_old_and_name_no_other_table():
    lines = ruleset("one", rules_of([NetworkFault("mute", "one")]), HOSTS).splitlines()
    assert lines[:2] == EMPTY
    assert [line for line in lines[2:] if "table" in line or "flush" in line] == ["table inet kafkalab {"]


def test_a_cut_drops_both_directions_on_every_network_of_the_peer():
    assert drops(NetworkFault("cut", "one", ("two",))) == [
        [f"ip {side} {{ 192.0.2.2, 198.51.100.2 }} drop", f"ip6 {side} {{ 2001:db8::2 }} drop"]
        for side in ("saddr", "daddr")
    ]


def test_a_peer_that_is_down_gives_no_empty_set():
    assert drops(NetworkFault("cut", "one", ("down",))) == [[], []]


def test_peers_are_dropped_before_nodes_are_accepted_and_clients_after():
    incoming, outgoing = chains(NetworkFault("cut", "one", (CLIENTS, "voter")))
    assert verdicts(incoming) == verdicts(outgoing) == ["drop", "accept", "accept", "drop"]
    assert incoming[-1] == 'iifname != "lo" tcp dport { 19092, 9092 } drop'
    assert outgoing[-1] == 'oifname != "lo" tcp sport { 19092, 9092 } drop'


def test_a_node_that_is_no_broker_has_no_clients_to_lose():
    assert drops(NetworkFault("cut", "voter", (CLIENTS,)), node="voter") == [[], []]


def test_mute_drops_only_data_on_its_way_to_clients():
    incoming, outgoing = chains(NetworkFault("mute", "one"))
    assert (verdicts(incoming), verdicts(outgoing)) == (["accept"] * 2, ["accept", "accept", "drop"])
    assert outgoing[-1] == 'oifname != "lo" tcp sport { 19092, 9092 } tcp flags & psh == psh drop'


def test_a_throttle_limits_only_what_other_brokers_answer():
    incoming, outgoing = drops(NetworkFault("throttle", "one", rate=50_000))
    limit = "tcp sport { 19093, 9092 } limit rate over 50000 bytes/second burst 65536 bytes drop"
    assert incoming == [
        f"ip saddr {{ 192.0.2.2, 198.51.100.2 }} {limit}",
        f"ip6 saddr {{ 2001:db8::2 }} {limit}",
    ]
    assert outgoing == []


def test_a_one_way_cut_drops_only_the_connections_to_the_peers_ports():
    ports = "{ 19092, 2181, 2888, 29092, 3888, 9092, 9093 }"
    assert drops(NetworkFault("cut", "one", ("voter",), settings={"one_way": True})) == [
        [f"ip saddr {{ 192.0.2.9 }} tcp sport {ports} drop"],
        [f"ip daddr {{ 192.0.2.9 }} tcp dport {ports} drop"],
    ]


def test_a_delay_marks_peers_packets_before_nodes_are_accepted_and_clients_after():
    incoming, outgoing = chains(NetworkFault("delay", "one", ("voter", CLIENTS), settings={"by": 0.2}))
    assert verdicts(incoming) == verdicts(outgoing[1:-1]) == ["accept"] * 2
    assert outgoing[0] == "ip daddr { 192.0.2.9 } meta priority set 6b6c:4"
    assert outgoing[-1] == "tcp sport { 19092, 9092 } meta priority set 6b6c:4"

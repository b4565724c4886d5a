"""Link rules as the nftables rules of one container."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from kafkalab.faults.effects import Delay, Drop, DropAnswers, Limit, LinkRule, one_way
from kafkalab.runtimes.docker import netem
from kafkalab.runtimes.docker.compose_file import PORTS
from kafkalab.spec.targets import CLIENTS

# Every port on which a node of kafkalab's own listens. No connection is opened from one so low.
_LISTENING = (*PORTS.values(), 2888, 3888)


@dataclass(frozen=True)
class Host:
    """A node's addresses on all its networks (none while it is down), and its broker's ports."""

    addresses: tuple[str, ...]
    ports: tuple[int, ...]


def delay_at(node: str, rules: Sequence[LinkRule]) -> float:
    """A node has one delay at most, since a later one takes its place."""
    return max((r.action.seconds for r in rules if r.at == node and isinstance(r.action, Delay)), default=0)


def ruleset(
    node: str, rules: Sequence[LinkRule], hosts: Mapping[str, Host], expiry: int | None = None
) -> str:
    """One transaction that replaces kafkalab's table and touches no other. With no fault, no table is left.

    After `expiry` seconds the kernel empties a set, and from then on every packet passes.
    """
    incoming = ["meta nfproto != @in_force accept"] if expiry else []
    outgoing = incoming.copy()
    own = [rule for rule in rules if rule.at == node]
    peers = [hosts[rule.source] for rule in own if rule.parts_nodes and rule.source != node]
    incoming += [f"{match} drop" for match in _matches("saddr", peers)]
    outgoing += [f"{match} drop" for match in _matches("daddr", peers)]
    # The ports tell who opened a connection. Connection tracking could not, for one that is older than the rule.
    dialled = [hosts[rule.destination] for rule in one_way(own)]
    incoming += [f"{match} tcp sport {_set(_LISTENING)} drop" for match in _matches("saddr", dialled)]
    outgoing += [f"{match} tcp dport {_set(_LISTENING)} drop" for match in _matches("daddr", dialled)]
    late = [rule.source for rule in own if isinstance(rule.action, Delay) and rule.source != node]
    distant, delay = [hosts[name] for name in late if name != CLIENTS], f"meta priority set {netem.CLASS}"
    outgoing += [f"{match} {delay}" for match in _matches("daddr", distant)]
    for rule in own:
        if isinstance(rule.action, Limit):
            sources = [host for name, host in hosts.items() if name != node and host.ports]
            ports = _set(port for host in sources for port in host.ports)
            # The burst lets through one full-sized packet, or nothing would ever pass.
            limit = f"limit rate over {rule.action.rate} bytes/second burst 65536 bytes drop"
            incoming += [f"{match} tcp sport {ports} {limit}" for match in _matches("saddr", sources)]
    # A client is whoever is no node.
    incoming += [f"{match} accept" for match in _matches("saddr", hosts.values())]
    outgoing += [f"{match} accept" for match in _matches("daddr", hosts.values())]
    ports = _set(hosts[node].ports)
    for rule in own if hosts[node].ports else []:
        if rule.source == CLIENTS and rule.action == Drop():
            incoming.append(f'iifname != "lo" tcp dport {ports} drop')
            outgoing.append(f'oifname != "lo" tcp sport {ports} drop')
        if rule.action == DropAnswers():
            # Bare acknowledgements pass, so that requests keep arriving.
            outgoing.append(f'oifname != "lo" tcp sport {ports} tcp flags & psh == psh drop')
    if CLIENTS in late and hosts[node].ports:
        outgoing.append(f"tcp sport {ports} {delay}")
    lines = ["add table inet kafkalab", "delete table inet kafkalab"]
    if own:
        lines.append("table inet kafkalab {")
        if expiry:
            lines.append(f"set in_force {{ type nf_proto; timeout {expiry}s; elements = {{ ipv4, ipv6 }}; }}")
        for hook, chain in (("input", incoming), ("output", outgoing)):
            lines += [f"chain {hook} {{", f"type filter hook {hook} priority 0; policy accept;", *chain, "}"]
        lines.append("}")
    return "\n".join(lines) + "\n"


def _matches(side: str, hosts: Iterable[Host]) -> list[str]:
    addresses = [address for host in hosts for address in host.addresses]
    families = {"ip": [a for a in addresses if ":" not in a], "ip6": [a for a in addresses if ":" in a]}
    return [f"{family} {side} {_set(found)}" for family, found in families.items() if found]


def _set(members: Iterable[object]) -> str:
    return "{ " + ", ".join(sorted(set(map(str, members)))) + " }"

"""The links between containers. Each rule is held inside the container that has the fault."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from typing import Any

from kafkalab.errors import UsageError
from kafkalab.faults.effects import Delay, LinkRule, one_way
from kafkalab.runtimes.docker import engine, firewall, netem, published
from kafkalab.runtimes.docker.containers import Containers
from kafkalab.runtimes.protocol import Blueprint, NotApplied
from kafkalab.runtimes.traits import ON_A_COPY


class FilteredLinks:
    def __init__(self, blueprint: Blueprint, containers: Containers) -> None:
        self._blueprint, self._nodes = blueprint, containers

    def delays(self, since: float) -> Sequence[tuple[float, float]]:
        """The kernel carries these links."""
        return ()

    def hold(self, rules: Sequence[LinkRule], before: Sequence[LinkRule] = ()) -> None:
        if one_way(rules) and not self._blueprint.traits.ours:
            raise UsageError("kafkalab cannot cut a link of an attached project one way", ON_A_COPY)
        self._set_rules(rules, before)
        silenced = {rule.destination for rule in rules if rule.silences and rule not in before}
        brokers = [node.name for node in self._blueprint.spec.brokers if node.name in silenced]
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(partial(published.answers_clients, self._blueprint), brokers))
        if answering := list(compress(brokers, answers)):
            self._set_rules(before, rules)
            raise NotApplied(
                f"{answering[0]} still answered clients, so the fault was taken back",
                "this engine forwards ports from a node's own address, as rootless Podman does",
                "use stop, kill or pause, another engine, or --runtime local",
            )

    def _set_rules(self, rules: Sequence[LinkRule], before: Sequence[LinkRule]) -> None:
        if rules and (detour := self._blueprint.detour):
            raise UsageError(
                f"the nodes reach each other by way of {detour}, where a network fault cannot tell them from clients",
                "give the links between nodes a listener that advertises service names, or use stop, kill and pause",
            )
        containers, details = self._nodes.find(), self._nodes.inspect()
        hosts = {
            node.name: firewall.Host(
                _addresses(details.get(node.name)),
                containers[node.name].broker_ports if node.name in containers else (),
            )
            for node in self._blueprint.spec.nodes
        }
        # Rules die with a container, so one that is down needs none.
        touched = {rule.at for rule in [*rules, *before] if hosts[rule.at].addresses}
        for name in {name for rule in rules for name in (rule.source, rule.destination)} & details.keys():
            mode = details[name]["HostConfig"]["NetworkMode"]
            if mode == "host" or mode.startswith("container:"):
                raise UsageError(
                    f"{name} has no network of its own (network_mode: {mode}), so its links cannot be cut",
                    "put it on a bridge network, or use stop, kill and pause",
                )

        def apply(name: str) -> None:
            text = firewall.ruleset(name, rules, hosts)
            network = f"container:{containers[name].id}"
            script, delay = 'printf %s "$1" | nft -f -', firewall.delay_at(name, rules)
            if delay or firewall.delay_at(name, before):
                script += netem.SCRIPT
            by = f"{round(delay * 1e6)}us" if delay else ""
            self._nodes.helper.run(script, text, by, network_mode=network, cap_add=["NET_ADMIN"])

        with engine.doing("change the network"), ThreadPoolExecutor() as pool:
            self._nodes.helper.remove_leftovers()
            if touched:
                self._nodes.helper.prepare()  # once, and before any rule has changed
            if any(isinstance(rule.action, Delay) and rule not in before for rule in rules):
                netem.require(self._nodes.helper)
            list(pool.map(apply, touched))


def _addresses(details: dict[str, Any] | None) -> tuple[str, ...]:
    if not details or not details["State"]["Running"]:
        return ()
    networks = details["NetworkSettings"]["Networks"].values()
    return tuple(
        filter(None, (network.get(key) for network in networks for key in ("IPAddress", "GlobalIPv6Address")))
    )

"""Faults on containers that exist, whoever made them. As it stands, this is the runtime of `--attach`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from itertools import compress
from typing import Any, NoReturn

from docker import DockerClient
from docker.errors import NotFound

from kafkalab.errors import LabError, UsageError
from kafkalab.runtimes.docker import engine, firewall, published
from kafkalab.runtimes.docker.helper import Helper
from kafkalab.runtimes.protocol import Blueprint, Container, NetworkFault, NotApplied, Process, Progress
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.targets import CLIENTS

_KILLED = 137


class ContainerRuntime:
    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint

    @cached_property
    def _client(self) -> DockerClient:
        return engine.connect()

    @cached_property
    def _helper(self) -> Helper:
        return Helper(self._client, self._blueprint.token)

    def _containers(self) -> Mapping[str, Container]:
        return self._blueprint.containers

    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        _not_ours("add a node to")

    def remove(self, *, keep_data: bool) -> None:
        with engine.doing("remove kafkalab's helper"):
            self._helper.remove_leftovers()

    def delays(self, since: float) -> Sequence[tuple[float, float]]:
        """The kernel carries these links."""
        return ()

    def wipe(self, node: NodeSpec) -> None:
        _not_ours("damage a disk of")

    def lose_tail(self, node: NodeSpec, topic: str, keep: float) -> int:
        _not_ours("damage a disk of")

    def processes(self) -> dict[str, Process]:
        found = {node.name: Process("down") for node in self._blueprint.spec.nodes}
        for name, details in self._inspect().items():
            state, container = details["State"], details["Name"].lstrip("/")
            if state["Running"] and not state["Restarting"]:
                found[name] = Process(
                    "paused" if state["Paused"] else "running",
                    container=container,
                    restarts=details["RestartCount"],
                )
            else:
                found[name] = Process("down", container=container, exit_code=state["ExitCode"])
        return found

    def start(self, node: NodeSpec) -> None:
        with engine.doing(f"start {node.name}"):
            self._client.api.start(self._id(node))

    def stop(self, node: NodeSpec, grace: float) -> bool:
        with engine.doing(f"stop {node.name}"):
            container = self._id(node)
            self._client.api.stop(container, timeout=round(grace))
            return bool(self._client.api.inspect_container(container)["State"]["ExitCode"] != _KILLED)

    def kill(self, node: NodeSpec) -> None:
        # The engine takes this for a deliberate stop, so `restart: always` leaves the container down.
        with engine.doing(f"kill {node.name}"):
            container = self._id(node)
            self._client.api.kill(container)
            self._client.api.wait(container)

    def pause(self, node: NodeSpec) -> None:
        with engine.doing(f"pause {node.name}"):
            self._client.api.pause(self._id(node))

    def resume(self, node: NodeSpec) -> None:
        with engine.doing(f"resume {node.name}"):
            self._client.api.unpause(self._id(node))

    def set_network(self, faults: Sequence[NetworkFault], before: Sequence[NetworkFault]) -> None:
        self._set_rules(faults, before)
        silenced = {f.node for f in faults if f not in before and (f.kind == "mute" or CLIENTS in f.peers)}
        brokers = [node.name for node in self._blueprint.spec.brokers if node.name in silenced]
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(partial(published.answers_clients, self._blueprint), brokers))
        if answering := list(compress(brokers, answers)):
            self._set_rules(before, faults)
            raise NotApplied(
                f"{answering[0]} still answered clients, so the fault was taken back",
                "this engine forwards ports from a node's own address, as rootless Podman does",
                "use stop, kill or pause, another engine, or --runtime local",
            )

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        with engine.doing(f"read the log of {node.name}"):
            output: bytes = self._client.api.logs(self._id(node), since=since)
        return output.decode(errors="replace")

    def container_network(self) -> tuple[str, str] | None:
        return self._blueprint.container_network

    def _set_rules(self, faults: Sequence[NetworkFault], before: Sequence[NetworkFault]) -> None:
        if faults and (detour := self._blueprint.detour):
            raise UsageError(
                f"the nodes reach each other by way of {detour}, where a network fault cannot tell them from clients",
                "give the links between nodes a listener that advertises service names, or use stop, kill and pause",
            )
        containers, details = self._containers(), self._inspect()
        hosts = {
            node.name: firewall.Host(
                _addresses(details.get(node.name)),
                containers[node.name].broker_ports if node.name in containers else (),
            )
            for node in self._blueprint.spec.nodes
        }
        # Rules die with a container, so one that is down needs none.
        touched = {fault.node for fault in [*faults, *before] if hosts[fault.node].addresses}
        for name in {name for fault in faults for name in (fault.node, *fault.peers)} & details.keys():
            mode = details[name]["HostConfig"]["NetworkMode"]
            if mode == "host" or mode.startswith("container:"):
                raise UsageError(
                    f"{name} has no network of its own (network_mode: {mode}), so its links cannot be cut",
                    "put it on a bridge network, or use stop, kill and pause",
                )

        def apply(name: str) -> None:
            rules = firewall.ruleset(name, faults, hosts)
            network = f"container:{containers[name].id}"
            self._helper.run('printf %s "$1" | nft -f -', rules, network_mode=network, cap_add=["NET_ADMIN"])

        with engine.doing("change the network"), ThreadPoolExecutor() as pool:
            self._helper.remove_leftovers()
            if touched:
                self._helper.prepare()  # once, and before any rule has changed
            list(pool.map(apply, touched))

    def _id(self, node: NodeSpec) -> str:
        container = self._containers().get(node.name)
        if container is None:
            raise LabError(f"the container of {node.name} is gone", "start the cluster again")
        return container.id

    def _inspect(self) -> dict[str, dict[str, Any]]:
        details = {}
        with engine.doing("inspect the containers"):
            for name, container in self._containers().items():
                with suppress(NotFound):
                    details[name] = self._client.api.inspect_container(container.id)
        return details


def _addresses(details: dict[str, Any] | None) -> tuple[str, ...]:
    if not details or not details["State"]["Running"]:
        return ()
    networks = details["NetworkSettings"]["Networks"].values()
    return tuple(
        filter(None, (network.get(key) for network in networks for key in ("IPAddress", "GlobalIPv6Address")))
    )


def _not_ours(what: str) -> NoReturn:
    raise UsageError(f"kafkalab will not {what} an attached project", "try it on a copy, with --from FILE")

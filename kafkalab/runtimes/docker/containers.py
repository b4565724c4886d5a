"""The processes of containers that exist, whoever made them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from docker import DockerClient
from docker.errors import NotFound

from kafkalab.errors import LabError
from kafkalab.faults.effects import How
from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.docker.helper import Helper
from kafkalab.runtimes.protocol import Blueprint, Container, Process
from kafkalab.spec.cluster import NodeSpec

_KILLED = 137


class Containers:
    def __init__(self, blueprint: Blueprint, find: Callable[[], Mapping[str, Container]]) -> None:
        self._blueprint, self.find = blueprint, find
        # In place of the engine's own start, which knows only the container as it was made.
        self.start: Callable[[NodeSpec], None] | None = None

    @cached_property
    def client(self) -> DockerClient:
        return engine.connect()

    @cached_property
    def helper(self) -> Helper:
        return Helper(self.client, self._blueprint.token)

    def states(self) -> dict[str, Process]:
        found = {node.name: Process("down") for node in self._blueprint.spec.nodes}
        for name, details in self.inspect().items():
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

    def signal(self, node: NodeSpec, how: How, grace: float = 0) -> bool:
        if how == "start" and self.start:
            self.start(node)
            return True
        with engine.doing(f"{how} {node.name}"):
            api, container = self.client.api, self.id(node)
            if how == "stop":
                api.stop(container, timeout=round(grace))
                return bool(api.inspect_container(container)["State"]["ExitCode"] != _KILLED)
            if how == "kill":
                # The engine takes this for a deliberate stop, so `restart: always` leaves the container down.
                api.kill(container)
                api.wait(container)
            else:
                {"start": api.start, "pause": api.pause, "resume": api.unpause}[how](container)
        return True

    def id(self, node: NodeSpec) -> str:
        container = self.find().get(node.name)
        if container is None:
            raise LabError(f"the container of {node.name} is gone", "start the cluster again")
        return container.id

    def inspect(self) -> dict[str, dict[str, Any]]:
        details = {}
        with engine.doing("inspect the containers"):
            for name, container in self.find().items():
                with suppress(NotFound):
                    details[name] = self.client.api.inspect_container(container.id)
        return details

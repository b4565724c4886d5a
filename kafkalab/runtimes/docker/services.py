"""A service of an attached project that is none of Kafka's nodes: the user's worker, say. Its replicas act as one."""

from collections.abc import Sequence
from typing import Any, Self

from kafkalab.errors import UsageError, suggest
from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.protocol import Blueprint

_PROJECT, _SERVICE = "com.docker.compose.project", "com.docker.compose.service"
_KILLED = 137


class ComposeService:
    def __init__(self, ids: Sequence[str], name: str = "your containers") -> None:
        self.ids, self._name, self._api = tuple(ids), name, engine.connect().api

    @classmethod
    def beside(cls, blueprint: Blueprint, name: str) -> Self:
        """The service of this name in the project that has these nodes. It must be running."""
        api, container = engine.connect().api, next(iter(blueprint.containers.values())).id
        with engine.doing("list the project's containers"):
            project = api.inspect_container(container)["Config"]["Labels"][_PROJECT]
            labels = [f"{_PROJECT}={project}", "com.docker.compose.oneoff=False"]
            running = api.containers(filters={"label": labels, "status": "running"})
        if not (ids := [each["Id"] for each in running if each["Labels"][_SERVICE] == name]):
            raise UsageError(
                f'the project {project} has no running service "{name}"',
                f"start it, or {suggest(name, sorted({each['Labels'][_SERVICE] for each in running}))}",
            )
        return cls(ids, name)

    def containers(self) -> list[str]:
        return [each["Name"].lstrip("/") for each in self._inspect()]

    def published(self) -> list[int]:
        """For each replica, the port of this machine that leads to the lowest one that it publishes."""
        found = []
        for each in self._inspect():
            ports = each["NetworkSettings"]["Ports"] or {}
            bound = [(int(port[:-4]), to) for port, to in ports.items() if to and port.endswith("/tcp")]
            found += [int(min(bound, key=lambda pair: pair[0])[1][0]["HostPort"])] if bound else []
        return found

    def exit_code(self) -> int | None:
        """Of a replica that has ended, and that its restart policy leaves down."""
        states = (each["State"] for each in self._inspect())
        return next((state["ExitCode"] for state in states if not state["Running"]), None)

    def log(self, since: float) -> str:
        with engine.doing(f"read the log of {self._name}"):
            return "".join(self._api.logs(id, since=since).decode(errors="replace") for id in self.ids)

    def pause(self) -> None:
        with engine.doing(f"pause {self._name}"):
            for id in self.ids:
                self._api.pause(id)

    def kill(self) -> None:
        """The engine takes this for a deliberate stop, so `restart: always` leaves the container down."""
        with engine.doing(f"kill {self._name}"):
            for each in self._inspect():
                if each["State"]["Running"]:
                    self._api.kill(each["Id"])
                    self._api.wait(each["Id"])

    def stop(self) -> bool:
        """With its own stop signal and grace period. Whether that was enough."""
        with engine.doing(f"stop {self._name}"):
            for id in self.ids:
                self._api.stop(id)
        return all(each["State"]["ExitCode"] != _KILLED for each in self._inspect())

    def revive(self) -> None:
        """Every replica that still exists runs again."""
        with engine.doing(f"start {self._name}"):
            for each in self._api.containers(all=True, filters={"id": list(self.ids)}):
                if each["State"] == "paused":
                    self._api.unpause(each["Id"])
                elif each["State"] not in ("running", "restarting"):
                    self._api.start(each["Id"])

    def _inspect(self) -> list[dict[str, Any]]:
        with engine.doing(f"inspect {self._name}"):
            return [self._api.inspect_container(id) for id in self.ids]

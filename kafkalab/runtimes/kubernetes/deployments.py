"""The user's own programs in the namespace: a Deployment as a process of their system, and ports that lead to pods."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress

from kafkalab.errors import LabError, UsageError, suggest
from kafkalab.proxy.links.pipes import Pipe
from kafkalab.runtimes.kubernetes import freezing
from kafkalab.runtimes.kubernetes.api import Api, Object, Refused, notes
from kafkalab.runtimes.kubernetes.pods import POD_START
from kafkalab.waiting import wait_until

# On a Deployment: the Kafka for whose run it was touched, and the replicas that it had before it was scaled down.
HELD_FOR, _REPLICAS = "kafkalab/held-for", "kafkalab/replicas"
GROUP = "apps/v1"


class Deployment:
    """Its replicas act as one. It is kept down by scaling it to none."""

    def __init__(self, api: Api, name: str, cluster: str) -> None:
        self._api, self._cluster, self.ids = api, cluster, (name,)
        self._name, self._path = name, api.path("deployments", name, GROUP)
        self._pipe: Pipe | None = None
        self._said = ""

    def require(self) -> None:
        api = self._api
        if not (found := api.find(self._path)):
            known = [each["metadata"]["name"] for each in api.items(api.path("deployments", group=GROUP))]
            raise UsageError(
                f'the namespace {api.namespace} has no Deployment "{self._name}"', suggest(self._name, known)
            )
        if not api.may("patch", "deployments", "apps"):
            raise UsageError(
                f"you may not patch deployments in {api.namespace}", "docs/kubernetes.md has the Role"
            )
        if not (pods := [pod for pod in self._pods(found) if freezing.runs(pod)]):
            raise UsageError(f"the Deployment {self._name} has no pod that runs", "start it first")
        freezing.require_signals(api, pods[0])

    def containers(self) -> list[str]:
        return [pod["metadata"]["name"] for pod in self._pods()]

    def published(self) -> list[int]:
        """A port of this machine that leads to the lowest one that its container declares."""
        spec = self._api.get(self._path)["spec"]["template"]["spec"]
        if not self._pipe and (
            ports := [each["containerPort"] for each in spec["containers"][0].get("ports", ())]
        ):
            self._pipe = _pipe(self._api, self._pods, lambda _: min(ports))
        return [self._pipe.port] if self._pipe else []

    def exit_code(self) -> int | None:
        """Kubernetes starts again whatever ends."""
        return None

    def log(self, since: float) -> str:
        """Pods that have gone took their logs with them, so it includes what was read just before."""
        said, self._said = self._said, ""
        for pod in self._pods():
            with suppress(Refused):
                path, seconds = (
                    f"{self._api.path('pods', pod['metadata']['name'])}/log",
                    round(time.time() - since) + 1,
                )
                said += self._api.call(
                    "GET", path, container=freezing.container_of(pod), sinceSeconds=seconds
                )
        return said

    def pause(self) -> None:
        self._api.annotate(self._path, {HELD_FOR: self._cluster})
        for pod in filter(freezing.runs, self._pods()):
            freezing.freeze(self._api, pod)

    def kill(self) -> None:
        self.pause()
        pods = self._scale_down()
        for pod in pods:
            freezing.kill_frozen(self._api, pod)
        self._await_end()

    def stop(self) -> bool:
        """Whether its grace period was enough."""
        began, pods = time.monotonic(), self._scale_down()
        self._await_end()
        return all(time.monotonic() - began < pod["spec"]["terminationGracePeriodSeconds"] for pod in pods)

    def revive(self, *, wait: bool = True) -> None:
        if not (found := self._api.find(self._path)) or HELD_FOR not in notes(found):
            return
        for pod in self._pods(found):
            freezing.thaw(self._api, pod)
        replicas = int(notes(found).get(_REPLICAS, found["spec"]["replicas"]))
        cleared = {"annotations": {HELD_FOR: None, _REPLICAS: None}}
        self._api.patch(self._path, {"metadata": cleared, "spec": {"replicas": replicas}})
        if wait:
            lacking = f"fewer than {replicas} run"
            wait_until(
                f"the pods of {self._name}",
                lambda: lacking if sum(map(_serves, self._pods(found))) < replicas else None,
                POD_START,
                0.3,
            )

    def _scale_down(self) -> list[Object]:
        found = self._api.get(self._path)
        self._said, pods = self.log(time.time() - 600), self._pods(found)
        before = {
            HELD_FOR: self._cluster,
            _REPLICAS: notes(found).get(_REPLICAS, str(found["spec"]["replicas"])),
        }
        self._api.patch(self._path, {"metadata": {"annotations": before}, "spec": {"replicas": 0}})
        kept = "something keeps them, such as an autoscaler"
        wait_until(
            f"the pods of {self._name} to be deleted",
            lambda: kept if any(map(_serves, self._pods())) else None,
            60,
            0.1,
        )
        return pods

    def _await_end(self) -> None:
        wait_until(
            f"{self._name} to end",
            lambda: "it runs" if any(map(freezing.runs, self._pods())) else None,
            POD_START,
            0.2,
        )

    def _pods(self, found: Object | None = None) -> list[Object]:
        """Those of its ReplicaSets. Its selector alone may match another's."""
        labels = (found or self._api.get(self._path))["spec"]["selector"].get("matchLabels", {})
        return [
            pod
            for pod in self._api.items(self._api.path("pods"), _selector(labels))
            for owner in pod["metadata"].get("ownerReferences", ())
            if owner["name"] == f"{self._name}-{pod['metadata']['labels'].get('pod-template-hash')}"
        ]


def pipe_to_service(api: Api, name: str, port: int) -> Pipe:
    if not (service := api.find(api.path("services", name))) or not service["spec"].get("selector"):
        raise UsageError(
            f'the namespace {api.namespace} has no Service "{name}" that selects pods', "check the URL"
        )
    targets = {each["port"]: each["targetPort"] for each in service["spec"]["ports"]}
    if port not in targets:
        raise UsageError(f"the Service {name} has no port {port}", f"it has: {', '.join(map(str, targets))}")

    def target(pod: Object) -> int:
        named = {
            each.get("name"): each["containerPort"]
            for c in pod["spec"]["containers"]
            for each in c.get("ports", ())
        }
        return int(named.get(targets[port], targets[port]))

    return _pipe(api, lambda: api.items(api.path("pods"), _selector(service["spec"]["selector"])), target)


def _pipe(api: Api, pods: Callable[[], list[Object]], port: Callable[[Object], int]) -> Pipe:
    """It takes the pods in turn, and looks for them again each second."""
    known: list[Object] = []
    looked = 0.0

    def dial() -> socket.socket:
        nonlocal known, looked
        if time.monotonic() > looked + 1:
            known, looked = list(filter(_serves, pods())), time.monotonic()
        if not (now := known):
            raise LabError("no pod runs")
        known = [*now[1:], now[0]]
        return api.dial(now[0]["metadata"]["name"], port(now[0]))

    return Pipe(dial)


def _serves(pod: Object) -> bool:
    return freezing.runs(pod) and "deletionTimestamp" not in pod["metadata"]


def _selector(labels: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())

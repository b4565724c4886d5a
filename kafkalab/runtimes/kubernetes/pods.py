"""The processes of a Strimzi cluster. A node is kept down by a finalizer: until its pod is gone, no other is made."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from kafkalab.errors import LabError
from kafkalab.faults.effects import How
from kafkalab.runtimes.kubernetes import freezing
from kafkalab.runtimes.kubernetes.api import STRATEGIC, Object, Refused
from kafkalab.runtimes.kubernetes.strimzi import CONTAINER, Strimzi
from kafkalab.runtimes.protocol import Process
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.waiting import wait_until

FINALIZER = "kafkalab.io/held"
# Seconds for a pod to be made, placed and given its volume.
POD_START = 300
_KILLED = 137


class Pods:
    """`earlier` is a folder for the logs of pods that have gone."""

    def __init__(self, cluster: Strimzi, spec: ClusterSpec, earlier: Path) -> None:
        self._cluster, self._api, self._spec, self._earlier = cluster, cluster.api, spec, earlier

    def states(self) -> dict[str, Process]:
        pods = self._cluster.pods()
        return {node.name: _process(node.name, pods.get(node.name)) for node in self._spec.nodes}

    def signal(self, node: NodeSpec, how: How, grace: float = 0) -> bool:
        api, path = self._api, self._api.path("pods", node.name)
        if how == "start":
            self._start(node.name)
            return True
        pod = api.get(path)
        if how == "resume":
            freezing.thaw(api, pod)
            return True
        if how != "stop":
            freezing.freeze(api, pod)
        if how == "pause":
            return True
        threading.Thread(target=self._follow_log, args=[node.name], daemon=True).start()
        # Deleting with no grace would not do for a kill: the broker gets SIGTERM even then, and hands over in time.
        api.patch(path, {"metadata": {"finalizers": [FINALIZER]}}, STRATEGIC)
        api.call("DELETE", path)
        if how == "kill":
            freezing.kill_frozen(api, pod)
        limit = pod["spec"].get("terminationGracePeriodSeconds", 30) + 60
        wait_until(
            f"{node.name} to end", lambda: "it runs" if freezing.runs(api.get(path)) else None, limit, 0.2
        )
        self.keep_log(node.name)
        return how == "kill" or _process(node.name, api.get(path)).exit_code != _KILLED

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        file, stamp = self._earlier / node.name, time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since or 0))
        lines = (file.read_text(encoding="utf-8") if file.exists() else "") + self._log(node.name, since)
        # A pod that is held down has its lines in both.
        stamped = dict.fromkeys(line for line in lines.splitlines(keepends=True) if line >= stamp)
        return "".join(line.partition(" ")[2] for line in stamped)

    def keep_log(self, name: str, *, follow: bool = False) -> None:
        text = self._log(name, None, follow=follow)
        self._earlier.mkdir(exist_ok=True)
        with (self._earlier / name).open("a", encoding="utf-8") as file:
            file.write(text)

    def _follow_log(self, name: str) -> None:
        """Until the container ends. The kubelet may remove its log before it tells of that."""
        with suppress(LabError, OSError):  # the fault itself tells of a lost connection
            self.keep_log(name, follow=True)

    def _log(self, name: str, since: float | None, *, follow: bool = False) -> str:
        part = {"sinceSeconds": round(time.time() - since) + 2} if since else {"tailLines": 10_000}
        query = {"container": CONTAINER, "timestamps": "true", "follow": str(follow).lower(), **part}
        with suppress(Refused):  # it has no container now
            path = f"{self._api.path('pods', name)}/log"
            text = self._api.call("GET", path, None, "", 60, **query)
            return text if text[:1].isdecimal() else ""
        return ""

    def _start(self, name: str) -> None:
        path = self._api.path("pods", name)
        if pod := self._api.find(path):
            let_go(self._cluster, pod)

        def absent() -> str | None:
            new = self._api.find(path)
            if not new or "deletionTimestamp" in new["metadata"]:
                return "Kubernetes has not made it again"
            return None if freezing.runs(new) else f"it is {new['status']['phase']}"

        wait_until(f"the pod {name}", absent, POD_START, 0.3)


def let_go(cluster: Strimzi, pod: Object) -> None:
    if FINALIZER in pod["metadata"].get("finalizers", ()):
        without = {"metadata": {"$deleteFromPrimitiveList/finalizers": [FINALIZER]}}
        cluster.api.patch(cluster.api.path("pods", pod["metadata"]["name"]), without, STRATEGIC)


def _process(name: str, pod: Object | None) -> Process:
    if not pod:
        return Process("down", container=name)
    status = freezing.status_of(pod)
    if freezing.runs(pod):
        return Process(
            "paused" if freezing.is_frozen(pod) else "running", None, name, None, status["restartCount"]
        )
    ended = status["state"].get("terminated") or status.get("lastState", {}).get("terminated", {})
    return Process("down", container=name, exit_code=ended.get("exitCode"))

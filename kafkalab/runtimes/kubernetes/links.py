"""The links between pods: nftables rules, put into a pod's network by an ephemeral container."""

import os
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.faults.effects import LinkRule
from kafkalab.runtimes.docker import firewall
from kafkalab.runtimes.kubernetes import freezing
from kafkalab.runtimes.kubernetes.api import STRATEGIC, Api, Object, Refused, notes
from kafkalab.runtimes.kubernetes.strimzi import REPLICATION_PORT, Strimzi
from kafkalab.runtimes.protocol import NotApplied
from kafkalab.runtimes.relayed import RelayedLinks, note_loss
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.targets import CLIENTS
from kafkalab.waiting import wait_until

# On a pod: the Unix time until which it may have rules.
FILTERED = "kafkalab/filtered-until"
_IMAGE = "nicolaka/netshoot:v0.14"
_HELPER = "kafkalab-"
_NO_RULES = firewall.ruleset("", [], {"": firewall.Host((), ())})


class PodLinks:
    """A client that comes through a port-forward passes no rule in the pod, so the forwarder gets its faults too."""

    def __init__(self, cluster: Strimzi, spec: ClusterSpec, relayed: RelayedLinks, folder: Path) -> None:
        self._cluster, self._spec, self._relayed, self._folder = cluster, spec, relayed, folder

    def delays(self, since: float) -> Sequence[tuple[float, float]]:
        return self._relayed.delays(since)

    def hold(self, rules: Sequence[LinkRule], before: Sequence[LinkRule] = ()) -> None:
        api, pods = (
            self._cluster.api,
            {n: pod for n, pod in self._cluster.pods().items() if freezing.runs(pod)},
        )
        ports = (REPLICATION_PORT, *(each["port"] for each in self._cluster.listeners()))
        hosts = {
            node.name: firewall.Host(
                tuple(each["ip"] for each in pods[node.name]["status"]["podIPs"])
                if node.name in pods
                else (),
                ports if node.is_broker else (),
            )
            for node in self._spec.nodes
        }
        # Rules die with a pod. All helpers run before any rule changes, so that a cut begins everywhere at once.
        faulty = {rule.at for rule in rules} & pods.keys()
        helpers = _helpers(api, [pods[name] for name in faulty])
        for name, pod in pods.items():
            if float(notes(pod).get(FILTERED, "inf")) < time.time():
                note_loss(self._folder, f"a network fault of {name} ran out by itself")
            if name in faulty:
                api.annotate(api.path("pods", name), {FILTERED: str(round(time.time()) + freezing.EXPIRY)})
                _load(api, name, helpers[name], firewall.ruleset(name, rules, hosts, freezing.EXPIRY))
            else:
                clear(api, pod)
        self._relayed.carry([rule for rule in rules if rule.source == CLIENTS])


def require_filtering(api: Api, pod: Object) -> None:
    name = pod["metadata"]["name"]
    if pod["spec"].get("hostNetwork"):
        raise UsageError(
            f"{name} has no network of its own, so its links cannot be cut", "use stop, kill and pause"
        )
    try:
        _add_helper(api, name, dryRun="All")
    except Refused as refusal:
        raise UsageError(
            "a network fault needs a container with NET_ADMIN in the pod, and that is forbidden here",
            refusal.message,
            "use stop, kill and pause, or a namespace whose Pod Security level is privileged",
        ) from None


def clear(api: Api, pod: Object) -> None:
    name = pod["metadata"]["name"]
    if FILTERED in notes(pod):
        if "deletionTimestamp" not in pod["metadata"]:
            _load(api, name, _helpers(api, [pod])[name], _NO_RULES)
        api.annotate(api.path("pods", name), {FILTERED: None})


def dismiss_helpers(api: Api, pod: Object) -> None:
    """An ephemeral container cannot be taken out of a pod's spec, but it can end."""
    for helper in _running(pod):
        api.run(pod["metadata"]["name"], helper, "kill $(cat /dev/shm/$1)", helper)


def _running(pod: Object) -> list[str]:
    statuses = pod["status"].get("ephemeralContainerStatuses", ())
    return [
        each["name"] for each in statuses if each["name"].startswith(_HELPER) and "running" in each["state"]
    ]


def _helpers(api: Api, pods: Sequence[Object]) -> dict[str, str]:
    """One that runs in each of these pods."""
    names = {pod["metadata"]["name"]: next(iter(_running(pod)), None) for pod in pods}
    helpers = {name: helper or _add_helper(api, name) for name, helper in names.items()}

    def absent() -> str | None:
        for name in (name for name, helper in names.items() if not helper):
            if helpers[name] not in _running(pod := api.get(api.path("pods", name))):
                states = (each["state"] for each in pod["status"].get("ephemeralContainerStatuses", ()))
                return f"in {name}: {[*states][-1:]}"
        return None

    try:
        wait_until("a helper", absent, 120, 0.2)
    except WaitTimeout as error:
        fix = "name any image that has sh and nft, and that the cluster can pull, in KAFKALAB_HELPER_IMAGE"
        raise NotApplied(
            "the container that applies network faults did not start", *error.advice, fix
        ) from None
    return helpers


def _add_helper(api: Api, pod: str, **query: str) -> str:
    name = f"{_HELPER}{secrets.token_hex(4)}"
    container = {
        "name": name,
        "image": os.environ.get("KAFKALAB_HELPER_IMAGE") or _IMAGE,
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", f"sleep 86400 & echo $! >/dev/shm/{name}; wait; rm /dev/shm/{name}"],
        "securityContext": {
            "runAsUser": 0,
            "runAsNonRoot": False,
            "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
        },
    }
    path = f"{api.path('pods', pod)}/ephemeralcontainers"
    api.patch(path, {"spec": {"ephemeralContainers": [container]}}, STRATEGIC, **query)
    return name


def _load(api: Api, pod: str, helper: str, ruleset: str) -> None:
    worked, said = api.run(pod, helper, 'printf %s "$1" | nft -f -', ruleset)
    if not worked:
        raise LabError(f"could not change the network rules of {pod}", said)

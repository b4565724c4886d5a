"""Holding a cluster for one run, and giving it back whole. All that is needed for that is on its own objects."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache

from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.faults.effects import Effect, LinkRule, Signal
from kafkalab.runtimes.kubernetes import deployments, freezing, links
from kafkalab.runtimes.kubernetes.api import Object, Refused, notes
from kafkalab.runtimes.kubernetes.pods import Pods, let_go
from kafkalab.runtimes.kubernetes.strimzi import Strimzi
from kafkalab.runtimes.protocol import Obstacle
from kafkalab.runtimes.relayed import RelayedLinks
from kafkalab.waiting import wait_until

ALLOW = "kafkalab/allow-faults"
# On the Kafka resource: a lab's token and since when it holds the cluster, and that the pause is that lab's.
_HOLDER, _WE_PAUSED = "kafkalab/held-by", "kafkalab/paused-operator"
_PAUSE, _ROLL = "strimzi.io/pause-reconciliation", "strimzi.io/manual-rolling-update"
# Seconds for the operator to end what it is doing. Its own timer is two minutes.
_OPERATOR = 150
_KAFKAS, _POD_SETS = ("kafkas", "kafka.strimzi.io"), ("strimzipodsets", "core.strimzi.io")
_RIGHTS = {
    "any": [("patch", *_KAFKAS), ("get", "pods/log", "")],
    "signal": [("patch", "pods", ""), ("delete", "pods", ""), ("get", "pods/exec", "")],
    "link": [("patch", "pods", ""), ("patch", "pods/ephemeralcontainers", ""), ("get", "pods/exec", "")],
    "roll": [("list", *_POD_SETS), ("patch", *_POD_SETS)],
    "drain": [("create", "pods/eviction", "")],
}


class StrimziCustody:
    def __init__(self, cluster: Strimzi, token: str, pods: Pods, relayed: RelayedLinks) -> None:
        self._cluster, self._api, self._token = cluster, cluster.api, token
        self._pods, self._relayed, self._claimed = pods, relayed, False
        self._require_once = cache(self._require)

    def require(self, effects: Iterable[Effect], verbs: Iterable[str] = ()) -> None:
        kinds = {
            "signal" if isinstance(each, Signal) else "link"
            for each in effects
            if isinstance(each, Signal | LinkRule)
        }
        kafka = self._cluster.kafka()
        if notes(kafka).get(ALLOW) != "true":
            place = self._cluster.place
            raise UsageError(
                f"{place} does not allow faults",
                f"if it may be broken: kubectl --context {place.context} -n {place.namespace} annotate kafka "
                f"{place.name} {ALLOW}=true",
            )
        self._require_free(kafka)
        for kind in sorted({"any", *kinds, *verbs} & _RIGHTS.keys()):
            self._require_once(kind)

    def holds(self) -> bool:
        return notes(self._cluster.kafka()).get(_HOLDER, "").startswith(self._token)

    def claim(self) -> None:
        """The operator is paused, or it would restart a broker that does not answer."""
        kafka = self._cluster.kafka()
        self._require_free(kafka)
        if _HOLDER not in notes(kafka):
            if self._claimed:
                raise LabError(f"another kafkalab has mended {self._cluster.place} in mid-run")
            holder = f"{self._token} since {time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime())}"
            pausing = {} if notes(kafka).get(_PAUSE) == "true" else {_PAUSE: "true", _WE_PAUSED: "true"}
            try:
                self._api.annotate(
                    self._cluster.path, {_HOLDER: holder, **pausing}, kafka["metadata"]["resourceVersion"]
                )
            except Refused as refusal:
                if refusal.status != 409:
                    raise
                return self.claim()
        if not self._claimed:
            self._await_pause()
        self._claimed = True
        return None

    def release(self) -> None:
        if self.holds():
            mend(self._cluster)
        self._claimed = False

    def lost_touch(self, since: float) -> str | None:
        try:
            mended = None if self.holds() else "another kafkalab mended it"
        except (LabError, UsageError) as error:
            mended = error.message
        return self._relayed.lost_touch(since) or mended

    def roll(self) -> tuple[Sequence[str], Obstacle]:
        cluster, before = self._cluster, self._cluster.pods()
        if _WE_PAUSED not in notes(cluster.kafka()):
            raise UsageError(
                "somebody else has paused the operator, so it would roll nothing", f"remove {_PAUSE}"
            )
        for name in before:
            self._pods.keep_log(name)
        for each in self._api.items(cluster.pod_sets, cluster.labels):
            self._api.annotate(f"{cluster.pod_sets}/{each['metadata']['name']}", {_ROLL: "true"})
        self._api.annotate(cluster.path, {_PAUSE: None})  # a change of this resource also wakes the operator

        def unfinished() -> str | None:
            if obstacle := self._not_replaced(before):
                return obstacle
            self._api.annotate(cluster.path, {_PAUSE: "true"})
            self._await_pause()
            return None

        return list(before), unfinished

    def drain(self, names: Sequence[str]) -> Obstacle:
        before = {name: pod for name, pod in self._cluster.pods().items() if name in names}
        waiting = dict(before)

        def unfinished() -> str | None:
            for name, pod in list(waiting.items()):
                self._pods.keep_log(name)
                only_it = {"preconditions": {"uid": pod["metadata"]["uid"]}}
                eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
                try:
                    self._api.call(
                        "POST",
                        f"{self._api.path('pods', name)}/eviction",
                        eviction | {"deleteOptions": only_it},
                    )
                except Refused as refusal:
                    if refusal.status != 429:
                        raise
                    return f"a disruption budget keeps {name}"
                del waiting[name]
            return self._not_replaced(before)

        return unfinished

    def whereabouts(self) -> dict[str, tuple[str, str | None]]:
        return self._cluster.whereabouts()

    def _not_replaced(self, before: dict[str, Object]) -> str | None:
        now = self._cluster.pods()
        for name, pod in before.items():
            if name not in now or now[name]["metadata"]["uid"] == pod["metadata"]["uid"]:
                return f"{name} has not been replaced"
            if not freezing.status_of(now[name]).get("ready"):
                return f"{name} is not ready"
        return None

    def _require(self, kind: str) -> None:
        api = self._api
        if lacking := [
            f"{verb} {what}" for verb, what, group in _RIGHTS[kind] if not api.may(verb, what, group)
        ]:
            raise UsageError(
                f"these faults need rights that you lack in the namespace {api.namespace}: {', '.join(lacking)}",
                "docs/kubernetes.md has the Role that kafkalab needs",
            )
        checks: dict[str, Callable[..., None]] = {
            "signal": freezing.require_signals,
            "link": links.require_filtering,
        }
        # The pods of one pool are alike.
        pools = {
            name.rpartition("-")[0]: pod for name, pod in self._cluster.pods().items() if freezing.runs(pod)
        }
        for pod in pools.values() if kind in checks else ():
            checks[kind](api, pod)

    def _require_free(self, kafka: Object) -> None:
        token, _, since = notes(kafka).get(_HOLDER, self._token).partition(" ")
        if token != self._token:
            place = self._cluster.place
            raise UsageError(
                f"another kafkalab holds {place}, {since}",
                f"wait for it. If it has died, run: kafkalab down --kubernetes {place} --context {place.context}",
            )

    def _await_pause(self) -> None:
        def working() -> str | None:
            conditions = self._cluster.kafka().get("status", {}).get("conditions", ())
            return (
                None
                if any(each["type"] == "ReconciliationPaused" for each in conditions)
                else "it has not said so"
            )

        try:
            wait_until("the operator to pause", working, _OPERATOR, 0.2)
        except WaitTimeout as error:
            self.release()
            raise LabError(
                error.message, "see that the operator runs, and is not in the middle of a roll"
            ) from None


def mend(cluster: Strimzi) -> bool:
    """Undo all that any kafkalab has done to it. The hold goes last. Returns whether there was one."""
    api, kafka = cluster.api, cluster.kafka()
    for pod in cluster.pods().values():
        freezing.thaw(api, pod)
        links.clear(api, pod)
        links.dismiss_helpers(api, pod)
        let_go(cluster, pod)
    held = []
    with suppress(Refused):  # with no right to them, none was touched
        held = api.items(api.path("deployments", group=deployments.GROUP))
    for each in (each for each in held if notes(each).get(deployments.HELD_FOR) == cluster.place.name):
        deployments.Deployment(api, each["metadata"]["name"], cluster.place.name).revive(wait=False)
    if _HOLDER in notes(kafka):
        pause = {_PAUSE: None} if _WE_PAUSED in notes(kafka) else {}
        api.annotate(cluster.path, {_HOLDER: None, _WE_PAUSED: None, **pause})
    return _HOLDER in notes(kafka)

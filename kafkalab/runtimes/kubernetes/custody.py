"""Holding a cluster for one run, and giving it back whole. All that is needed for that is on its own objects."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.faults.effects import Effect, LinkRule, Signal, one_way
from kafkalab.runtimes.kubernetes import deployments, freezing, links
from kafkalab.runtimes.kubernetes.api import Object, Refused, notes
from kafkalab.runtimes.kubernetes.pods import Pods, let_go
from kafkalab.runtimes.kubernetes.strimzi import Strimzi
from kafkalab.runtimes.protocol import NotOurs, Obstacle
from kafkalab.runtimes.relayed import RelayedLinks
from kafkalab.runtimes.traits import ON_A_COPY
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
        effects = list(effects)
        if one_way([each for each in effects if isinstance(each, LinkRule)]):
            raise UsageError("kafkalab cannot cut a link on Kubernetes one way", ON_A_COPY)
        kinds = {
            "signal" if isinstance(each, Signal) else "link"
            for each in effects
            if isinstance(each, Signal | LinkRule)
        }
        kafka = self._cluster.kafka()
        if notes(kafka).get(ALLOW) != "true":
            place = self._cluster.place
            raise NotOurs(
                f"{place} does not allow faults",
                f"if it may be broken: kubectl --context {place.context} -n {place.namespace} annotate kafka "
                f"{place.name} {ALLOW}=true",
            )
        self._require_free(kafka)
        for kind in sorted({"any", *kinds, *verbs} & _RIGHTS.keys()):
            self._require_once(kind)

    def holds(self) -> bool:
        return holder(self._cluster.kafka()).startswith(self._token)

    def claim(self) -> None:
        """The operator is paused, or it would restart a broker that does not answer."""
        kafka = self._cluster.kafka()
        self._require_free(kafka)
        if _HOLDER not in notes(kafka):
            if self._claimed:
                raise LabError(f"another kafkalab has mended {self._cluster.place} in mid-run")
            if _PAUSE not in notes(kafka) and _says_paused(kafka):
                self._await_operator(paused=False)  # or its old word would pass for a new one
                return self.claim()
            ours = f"{self._token} since {time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime())}"
            pausing = {} if notes(kafka).get(_PAUSE) == "true" else {_PAUSE: "true", _WE_PAUSED: "true"}
            try:
                self._api.annotate(
                    self._cluster.path, {_HOLDER: ours, **pausing}, kafka["metadata"]["resourceVersion"]
                )
            except Refused as refusal:
                if refusal.status != 409:
                    raise
                return self.claim()
        try:
            if not self._claimed:
                self._await_operator(paused=True)
        except BaseException:
            self.release()
            raise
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
            self._await_operator(paused=False)
            self._api.annotate(cluster.path, {_PAUSE: "true"})
            self._await_operator(paused=True)
            return None

        return list(before), unfinished

    def drain(self, names: Sequence[str]) -> Obstacle:
        before = {name: pod for name, pod in self._cluster.pods().items() if name in names}
        waiting = dict(before)
        for name in before:
            self._pods.keep_log(name)

        def unfinished() -> str | None:
            for name, pod in list(waiting.items()):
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
            raise NotOurs(
                f"another kafkalab holds {place}, {since}",
                f"wait for it. If it has died, run: kafkalab down --kubernetes {place} --context {place.context}",
            )

    def _await_operator(self, *, paused: bool) -> None:
        def behind() -> str | None:
            return None if _says_paused(self._cluster.kafka()) == paused else "it has not said so"

        try:
            wait_until(f"the operator to {'pause' if paused else 'resume'}", behind, _OPERATOR, 0.2)
        except WaitTimeout as error:
            raise LabError(
                error.message, "see that the operator runs, and is not in the middle of a roll"
            ) from None


def holder(kafka: Object) -> str:
    return notes(kafka).get(_HOLDER, "")


def _says_paused(kafka: Object) -> bool:
    return any(
        each["type"] == "ReconciliationPaused" for each in kafka.get("status", {}).get("conditions", ())
    )


def mend(cluster: Strimzi) -> bool:
    """Undo all that any kafkalab has done to it, and return whether one held it. No failure keeps it from the rest."""
    api, kafka, pods = cluster.api, cluster.kafka(), cluster.pods().values()

    def revive_deployments() -> None:
        held = (
            api.items(api.path("deployments", group=deployments.GROUP))
            if api.may("list", "deployments", "apps")
            else []
        )
        for each in (each for each in held if notes(each).get(deployments.HELD_FOR) == cluster.place.name):
            deployments.Deployment(api, each["metadata"]["name"], cluster.place.name).revive(wait=False)

    jobs: list[Callable[[], None]] = [partial(let_go, cluster, pod) for pod in pods]
    jobs += (
        partial(job, api, pod) for job in (freezing.thaw, links.clear, links.dismiss_helpers) for pod in pods
    )
    jobs.append(revive_deployments)
    if _HOLDER in notes(kafka):
        pause = {_PAUSE: None} if _WE_PAUSED in notes(kafka) else {}
        jobs.append(partial(api.annotate, cluster.path, {_HOLDER: None, _WE_PAUSED: None, **pause}))
    failures = []
    for job in jobs:
        try:
            job()
        except LabError as error:
            if not (isinstance(error, Refused) and error.status == 404):  # a pod that was let go is gone
                failures.append(error.message)
    if failures:
        again = f"try again: kafkalab down --kubernetes {cluster.place} --context {cluster.place.context}"
        raise LabError(f"{cluster.place} is not wholly mended", *failures, again)
    return _HOLDER in notes(kafka)

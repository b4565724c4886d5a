"""What the tests need of Strimzi's operator, where it cannot be had: it says that it has paused, and it rolls."""

from kafkalab.runtimes.kubernetes.api import notes
from kafkalab.runtimes.kubernetes.strimzi import Strimzi
from kafkalab.runtimes.protocol import Place
from kafkalab.workers import Worker
from tests.strimzi.cluster import ADMIN, NAME

ROLL = "strimzi.io/manual-rolling-update"


def stand_in_for_operator(cluster):
    strimzi = Strimzi(Place(cluster.namespace, NAME, "test", ADMIN))
    api = strimzi.api

    def reconcile():
        kafka = strimzi.kafka()
        paused = notes(kafka).get("strimzi.io/pause-reconciliation") == "true"
        conditions = [{"type": "ReconciliationPaused" if paused else "Ready", "status": "True"}]
        if kafka.get("status", {}).get("conditions") != conditions:
            api.patch(f"{strimzi.path}/status", {"status": {"conditions": conditions}})
        for name in (
            ()
            if paused
            else (each["metadata"]["name"] for each in api.items(strimzi.pod_sets) if ROLL in notes(each))
        ):
            api.annotate(f"{strimzi.pod_sets}/{name}", {ROLL: None})
            for pod in (pod for pod in cluster.pods if pod.startswith(name)):
                cluster.kubectl("delete", "pod", pod)
                cluster.await_ready()

    return Worker("stand in for the operator", reconcile, 0.3)

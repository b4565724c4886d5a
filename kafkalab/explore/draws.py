"""Drawing one fault of a given kind, with a target and keys that fit the cluster."""

from typing import Any

from kafkalab.explore.kinds import DRAWABLE, FAMILY, Scope
from kafkalab.explore.schedule import Fault
from kafkalab.faults.drawing import Draws

# Only errors that a real failover gives for the request, and that a client should retry.
_COORDINATOR_ERRORS = ("NOT_COORDINATOR", "COORDINATOR_LOAD_IN_PROGRESS")
_REFUSALS = {
    "Produce": ("NOT_LEADER_OR_FOLLOWER", "NOT_ENOUGH_REPLICAS"),
    "Fetch": ("NOT_LEADER_OR_FOLLOWER",),
    "Heartbeat": ("NOT_COORDINATOR",),
    **dict.fromkeys(("OffsetCommit", "TxnOffsetCommit", "EndTxn"), _COORDINATOR_ERRORS),
}
# By default a consumer commits every five seconds, and sends a heartbeat every three.
_COMES_WITHIN = {"OffsetCommit": "6s", "Heartbeat": "4s"}


def draw_fault(kind: str, scope: Scope, draws: Draws) -> Fault:
    """Those at a request or on the service depend on the service. Any other says itself how it is drawn."""
    if FAMILY[kind] == "requests":
        return _at_request(kind, scope, draws)
    if FAMILY[kind] == "service":
        return _on_service(kind, scope, draws)
    subject, keys = DRAWABLE[kind].drawn(scope.spec, draws)
    return Fault(kind, (subject,), keys)


def _on_service(kind: str, scope: Scope, draws: Draws) -> Fault:
    keys: dict[str, Any] = {}
    choices = ["service", *(f"service-{n + 1}" for n in range(scope.instances) if scope.instances > 1)]
    requests = ("Produce", "OffsetCommit", "OffsetCommit", "TxnOffsetCommit", "EndTxn", None, None)
    if kind == "kill_service" and scope.tapped and (request := draws.one_of(requests)):
        keys = {"at": request, **_waiting_for(request, scope)}
    if scope.processes:  # one may be down already, for lack of its database
        choices, keys = list(scope.processes), keys | {"optional": True}
    return Fault(kind, (draws.one_of(choices),), keys)


def _waiting_for(request: str, scope: Scope) -> dict[str, str]:
    return {"within": _COMES_WITHIN.get(request, "2s") if scope.theirs else "1s"}


def _at_request(kind: str, scope: Scope, draws: Draws) -> Fault:
    requests = ["Produce", "Produce", "OffsetCommit", "OffsetCommit"]
    requests += ["Fetch", "Heartbeat"] * (kind != "hold") + ["TxnOffsetCommit", "EndTxn"] * scope.theirs
    request = draws.one_of(requests)
    keys: dict[str, Any] = {}
    if kind == "refuse":
        keys["with"] = draws.one_of(_REFUSALS[request])
    if kind != "hold" and request in ("Produce", "Fetch"):
        keys["times"] = draws.one_of((2, 3))
    return Fault(kind, (request,), keys | _waiting_for(request, scope))

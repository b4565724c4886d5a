"""The bundled scenarios that test a service, with the likeliest to fail first, and when each applies."""

from collections.abc import Iterator
from dataclasses import replace

from kafkalab.faults.disturbances.expire_logins import ExpireLogins
from kafkalab.faults.disturbances.truncate import Truncate
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.targets import SERVICE
from kafkalab.suite.watching import Watched
from kafkalab.system.description import Description

REBALANCES, GUEST, REMADE = "rebalance-safety", "guest-member", "remade-topic"
# With the seconds that each takes for a client with short timeouts. Only the estimate of the time left uses those.
SCENARIOS = {
    "system-safety": 100,
    "pipeline-safety": 75,
    "client-safety": 50,
    REBALANCES: 45,
    GUEST: 25,
    "change-safety": 20,
    "client-errors": 20,
    "connection-safety": 20,
    "login-expiry": 20,
    "truncation": 25,
    "late-commit": 15,
    REMADE: 15,
}
# Whether these apply does not depend on what a run shows.
OPENING = ("system-safety", "pipeline-safety", "client-safety")
_WITHOUT_THE_TAP = (*OPENING, "connection-safety", "login-expiry")


def obstacle(name: str, described: Description, spec: ClusterSpec, seen: Watched | None) -> str | None:
    """Why it does not apply. Until the service has been `seen` at work, it is taken to do everything."""
    return next(_obstacles(name, described, spec, seen), None)


def doubled(described: Description, seen: Watched | None) -> Description:
    """With a second instance of each process that is in a group, unless it has several."""
    members = seen.members if seen else (SERVICE,)
    processes = [
        replace(each, instances=2)
        if each.name in members and each.instances == 1 and not (each.in_container or each.resident)
        else each
        for each in described.processes
    ]
    return replace(described, processes=tuple(processes))


def _obstacles(name: str, described: Description, spec: ClusterSpec, seen: Watched | None) -> Iterator[str]:
    if name == "system-safety" and not described.send:
        yield "it needs a kafkalab.yaml that says how to send an input, and where that is stored"
    if name == "pipeline-safety" and not described.input:
        yield "it needs a pipeline's --input and --output"
    if name == "login-expiry" and (unfit := ExpireLogins.unfit(spec)):
        yield f"{unfit[0]}; {unfit[1]}"
    if name == "truncation" and (why := Truncate.ruled_out(spec)):
        yield why
    if name not in _WITHOUT_THE_TAP and not (described.tap and (seen is None or seen.tapped)):
        yield "none of your traffic passes the tap"
    if seen is None:
        return
    if name in (REBALANCES, GUEST) and not seen.in_a_group:
        yield "your service is in no consumer group"
    if name == "truncation" and not seen.reads_the_labs_topic:
        yield "only the lab's own topic can be cut back, and your service does not read KAFKALAB_TOPIC"
    if name == "late-commit" and not seen.transactional:
        yield "your service uses no transactions"

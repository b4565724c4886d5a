"""Signals to the programs in a container. Its first process ignores them from inside, so that must be an init."""

import time

from kafkalab.errors import LabError, UsageError
from kafkalab.runtimes.kubernetes.api import Api, Object, notes

# Seconds after which a pause or a cut ends by itself, in case nobody is left to end it.
EXPIRY = 900
# On a pod: the Unix time until which it may be frozen.
FROZEN = "kafkalab/frozen-until"
_INITS = ("tini", "tini-static", "dumb-init", "docker-init", "catatonit", "pause")
# `kill -1` reaches every process of the container but the first, and the shell itself.
_FREEZE = 'kill -STOP -1; (sleep "$1"; kill -CONT -1) </dev/null >/dev/null 2>&1 &'


def container_of(pod: Object) -> str:
    default = notes(pod).get("kubectl.kubernetes.io/default-container")
    return str(default or pod["spec"]["containers"][0]["name"])


def status_of(pod: Object) -> Object:
    statuses = pod["status"].get("containerStatuses", ())
    return next(
        (each for each in statuses if each["name"] == container_of(pod)), {"state": {}, "restartCount": 0}
    )


def runs(pod: Object) -> bool:
    return "running" in status_of(pod)["state"]


def is_frozen(pod: Object) -> bool:
    return float(notes(pod).get(FROZEN, 0)) > time.time()


def require_signals(api: Api, pod: Object) -> None:
    name = pod["metadata"]["name"]
    if pod["spec"].get("hostPID"):
        raise UsageError(
            f"{name} shares its machine's processes, which a signal would hit too", "turn off hostPID"
        )
    worked, first = api.run(name, container_of(pod), "read name </proc/1/comm; echo $name")
    if not worked:
        raise UsageError(f"kafkalab cannot run sh in {name}, and needs it to send signals", first)
    if first not in _INITS:
        raise UsageError(
            f"the first process of {name} is {first}, and no signal can kill or freeze a container's first process",
            "set shareProcessNamespace: true in its pod's spec, or start it through an init such as tini",
        )


def freeze(api: Api, pod: Object) -> None:
    name = pod["metadata"]["name"]
    assert not pod["spec"].get("hostPID")
    api.annotate(api.path("pods", name), {FROZEN: str(round(time.time()) + EXPIRY)})
    worked, said = api.run(name, container_of(pod), _FREEZE, str(EXPIRY))
    if not worked:
        raise LabError(f"could not freeze {name}", said)


def thaw(api: Api, pod: Object) -> None:
    name = pod["metadata"]["name"]
    if FROZEN not in notes(pod):
        return
    worked, said = api.run(name, container_of(pod), "kill -CONT -1") if runs(pod) else (True, "")
    if now := api.find(api.path("pods", name)):
        if not worked and runs(now):
            raise LabError(f"could not thaw {name}", said)
        api.annotate(api.path("pods", name), {FROZEN: None})


def kill_frozen(api: Api, pod: Object) -> None:
    """Frozen, it has not acted on the SIGTERM of its deletion. The shell ends too, so it cannot report."""
    api.run(pod["metadata"]["name"], container_of(pod), "kill -KILL -1")

"""When a failed expectation is the machine's doing and not Kafka's. Only recorded evidence counts."""

from collections.abc import Iterator

from kafkalab.history.events import Fault, Late, Members, Reshaped, StepDone
from kafkalab.history.loading import History
from kafkalab.history.timeline import replay
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.timers import Deadlines


def too_slow(history: History, step: StepDone) -> str | None:
    """The evidence that excuses this failed step, if there is any.

    An expectation that held shows that all was well until then, so only what came after the last one counts.
    """
    if step.verb != "expect" or step.cause:
        return None
    held = (each.t for each in history.of(StepDone) if each.verb == "expect" and each.ok and each.t < step.t)
    since = max(held, default=0)
    return next(_late_links(history, since, step.t), None) or next(_absences(history, since, step.t), None)


def _late_links(history: History, since: float, until: float) -> Iterator[str]:
    """Half a session is enough to cost a broker its heartbeats, since they queue behind one another."""
    enough = Deadlines.of(history.start.spec).session / 2
    for late in history.of(Late):
        if since <= late.t and late.t - late.seconds <= until and late.seconds >= enough:
            yield f"the lab held up a link that no fault had touched for {late.seconds:.1f} s, at {late.t:.1f} s"


def _voters(spec: ClusterSpec) -> set[str]:
    return {node.name for node in spec.quorum}


def _absences(history: History, since: float, until: float) -> Iterator[str]:
    """A broker drops out of the cluster when its heartbeats are late. If no fault explains that, it was starved
    of time, and the step met another cluster than the scenario made."""
    touched: set[str] = set()
    absent: dict[tuple[int, int], float] = {}  # who misses whom, and since when
    for event, before, _ in replay(history):
        if event.t > until:
            break
        spec, listed = before.spec, {history.broker_name(id) for ids in before.members.values() for id in ids}
        if isinstance(event, Reshaped) and _voters(event.spec) != _voters(spec):
            touched |= listed
        elif isinstance(event, Fault):
            named, quorum = {*event.nodes, *event.peers}, _voters(spec)
            touched |= named
            # With the quorum or the controller hurt, any broker may drop out. An unknown one may be hurt.
            if named & quorum or (spec.uses_zookeeper and before.controller in (None, *named)):
                touched |= listed
        elif isinstance(event, Members) and event.brokers is not None:
            if event.t <= since:
                absent = {pair: t for pair, t in absent.items() if pair[1] not in event.brokers}
            for gone in sorted(set(before.members.get(event.broker, ())) - {event.broker, *event.brokers}):
                if history.broker_name(gone) not in touched:
                    absent.setdefault((event.broker, gone), event.t)
    for (witness, gone), t in absent.items():
        yield (
            f"{history.broker_name(gone)}, which no fault had touched, vanished from "
            f"{history.broker_name(witness)}'s list of live brokers at {t:.1f} s"
        )

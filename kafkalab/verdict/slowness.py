"""When a failed expectation is the machine's doing and not Kafka's. Only recorded evidence counts."""

from kafkalab.history.events import Controller, Fault, Members, StepDone
from kafkalab.history.reading import History


def too_slow(history: History, step: StepDone) -> str | None:
    """The evidence that excuses this failed step, if there is any.

    A broker drops out of the cluster when its heartbeats are late. If no fault explains that, it was starved
    of time, and the step met another cluster than the scenario made.
    """
    if step.verb != "expect" or step.cause:
        return None
    spec = history.start.spec
    quorum = {node.name for node in spec.quorum}
    controller: str | None = None
    touched: set[str] = set()
    listed: dict[int, set[int]] = {}
    for event in history.events:
        if event.t > step.t:
            break
        if isinstance(event, Controller):
            controller = event.node
        elif isinstance(event, Fault):
            named = {*event.nodes, *event.peers}
            # With the quorum or the controller hurt, any broker may drop out. An unknown one may be hurt.
            if named & quorum or (spec.uses_zookeeper and (controller is None or controller in named)):
                return None
            touched |= named
            if event.action == "start":
                # A broker that starts learns of the others anew, and may list only some at first.
                listed = {id: ids for id, ids in listed.items() if history.broker_name(id) not in named}
        elif isinstance(event, Members) and event.brokers is not None:
            gone = listed.get(event.broker, set()) - {event.broker, *event.brokers}
            listed[event.broker] = set(event.brokers)
            for name in map(history.broker_name, sorted(gone)):
                if name not in touched:
                    return (
                        f"{name}, which no fault had touched, vanished from "
                        f"{history.broker_name(event.broker)}'s list of live brokers at {event.t:.1f} s"
                    )
    return None

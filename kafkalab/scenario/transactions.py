"""What a scenario asks of transactions, and the mistakes that it can make with them."""

from collections.abc import Iterator, Sequence

from kafkalab.errors import Problem
from kafkalab.expectations.transactions import Transactions
from kafkalab.scenario.mentions import Unread, is_later_word, mentions
from kafkalab.scenario.resolved import TRANSACTION_OUTCOMES, Scenario
from kafkalab.scenario.steps import Each, Expect, Step, Transact
from kafkalab.spec.cluster import TXN_RF, ClusterSpec
from kafkalab.spec.targets import TRANSACTION_COORDINATOR

_TURN_ON = "add producer: {transactional: true}"


def needs_coordinator(scenario: Scenario) -> bool:
    """Whether a run needs the topic in which transaction coordinators keep their state."""
    return scenario.producer.transactional or _first_use(scenario) is not None


def transaction_problems(scenario: Scenario) -> Iterator[Problem]:
    producer, pin = scenario.producer, scenario.places.of_pin
    if not producer.transactional:
        for name in TRANSACTION_OUTCOMES:
            if name in scenario.outcome:
                yield pin(f"outcome.{name}").problem(f"{name} is a check of transactions", _TURN_ON)
        for step in scenario.all_steps():
            if isinstance(step, Transact):
                place = scenario.places.in_step(step, step.verb)
                yield place.problem("the lab's producer uses no transactions", _TURN_ON)
        return
    if not producer.idempotent:
        yield pin("producer.transactional").problem(
            "transactions need acks all and idempotence", "leave out acks and idempotence"
        )
    for level in (scenario.steps, *(step.steps for step in scenario.all_steps() if isinstance(step, Each))):
        yield from _out_of_order(scenario, level)


def coordinator_problems(scenario: Scenario, spec: ClusterSpec) -> Iterator[Problem]:
    factor, brokers = spec.number(TXN_RF), len(spec.brokers)
    if factor > brokers and needs_coordinator(scenario):
        step, places = _first_use(scenario), scenario.places
        yield (places.in_step(step, step.verb) if step else places.of_pin("producer.transactional")).problem(
            f"this cluster can have no transaction coordinator: {TXN_RF} is {factor}, above its number of brokers",
            f"add brokers, or set {TXN_RF} to {brokers}",
        )


def _first_use(scenario: Scenario) -> Step | None:
    for step in scenario.all_steps():
        named = any(TRANSACTION_COORDINATOR in mention.words for mention in mentions(step))
        if named and is_later_word(scenario, TRANSACTION_COORDINATOR):
            return step
        if isinstance(step, Expect) and any(isinstance(each, Transactions) for each in step.expect):
            return step
    return None


def _out_of_order(scenario: Scenario, level: Sequence[Step]) -> Iterator[Problem]:
    """A transaction begins and ends in one list of steps, so that each round of an `each` has its own."""
    is_open = False
    for step in level:
        if isinstance(step, Unread):
            return
        if not isinstance(step, Transact):
            continue
        place = scenario.places.in_step(step, step.verb)
        if is_open and step.order == "begin":
            yield place.problem("a transaction is already open here", "commit or abort it first")
        elif not is_open and step.order != "begin":
            fix = "put transaction: begin earlier in the same list of steps"
            yield place.problem("no transaction is open here", fix)
        is_open = step.order in ("begin", "fence")

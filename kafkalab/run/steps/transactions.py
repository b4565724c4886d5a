"""Transactions in a run: their coordinator's topic, the `transaction` step, and the last stable offset."""

from functools import partial

from kafkalab.cluster import logs
from kafkalab.cluster.groups import TRANSACTIONS_TOPIC
from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.errors import KafkaRefusal
from kafkalab.history.events import Stable
from kafkalab.lab import topics
from kafkalab.run.context import RunContext
from kafkalab.scenario.steps import Transact
from kafkalab.spec.views import Key
from kafkalab.waiting import wait_until
from kafkalab.workers import Worker

_LOOK_EVERY = 0.1


def prepare_coordinator(context: RunContext) -> None:
    """Kafka creates the coordinators' topic when one is first looked up. That must come before any fault."""
    lab = context.lab
    begin = partial(lab.coordinators.begin_producer, context.own_transactional_id)
    wait_until("a transaction coordinator", lambda: attempt(begin), lab.within + lab.deadlines.start)
    topics.wait_until_led(lab, TRANSACTIONS_TOPIC)


def give_order(context: RunContext, step: Transact) -> str | None:
    """What went otherwise than the step says, if anything did."""
    producer, within = context.transactions, context.lab.within
    assert producer, "a scenario with this step and another producer is refused"
    try:
        error = producer.order(step.order).result(within)
    except TimeoutError:
        return f"after {within:.0f} s the lab's producer was still waiting for Kafka"
    if error == ("FENCED" if step.gets else None):
        return None
    return f"the lab's producer got {error or 'no error'}"


def stable_offset(context: RunContext, key: Key) -> int | None:
    """None if the partition's leader does not say."""
    seen = context.partition(key)
    if seen is None or seen.leader is None:
        return None
    try:
        with context.lab.admin.connect(seen.leader) as connection:
            return logs.stable_offset(connection, key)
    except (KafkaRefusal, NoAnswer):
        return None


def watch_stable_offset(context: RunContext) -> Worker:
    """Records the focus partition's last stable offset, for the report."""
    last = None

    def look() -> None:
        nonlocal last
        if (offset := stable_offset(context, context.focus)) != last:
            context.recorder.add(Stable(context.recorder.now(), last := offset))

    return Worker("follow the last stable offset", look, _LOOK_EVERY)

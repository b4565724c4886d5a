"""Playing a disturbance. Each is aimed at what the user's service uses, or else at the lab's own workload."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import singledispatchmethod

from kafkalab.cluster import probe
from kafkalab.errors import KafkaRefusal, UsageError
from kafkalab.faults.disturbances.add_partitions import AddPartitions
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.disturbances.drain import Drain
from kafkalab.faults.disturbances.expire_logins import ExpireLogins
from kafkalab.faults.disturbances.half_open import HalfOpen
from kafkalab.faults.disturbances.move import Move
from kafkalab.faults.disturbances.quiet import Quiet
from kafkalab.faults.disturbances.rebalance import Rebalance
from kafkalab.faults.disturbances.remake import Remake
from kafkalab.faults.disturbances.roll import Roll
from kafkalab.faults.disturbances.truncate import Truncate
from kafkalab.history.events import Created
from kafkalab.lab import disturbances, topics
from kafkalab.phrases import counted, listed, one_line
from kafkalab.run.context import PATIENCE, RunContext
from kafkalab.run.steps.actions import Done
from kafkalab.run.steps.requests import NotPlayed, Requests
from kafkalab.run.steps.targets import Targets
from kafkalab.runtimes.protocol import Obstacle
from kafkalab.system.service import Service
from kafkalab.waiting import wait_until

# Seconds for each node that Kubernetes restarts.
_RESTART = 300


class Disturber:
    """A step that does not suit the cluster or the service raises `UsageError` before it has changed anything."""

    def __init__(
        self, context: RunContext, service: Service | None, requests: Requests, meanwhile: Callable[[], None]
    ) -> None:
        self._context, self._lab, self._service = context, context.lab, service
        self._requests, self._meanwhile = requests, meanwhile

    def play(self, step: Disturbance, targets: Targets) -> Done:
        context = self._context
        try:
            disturbances.require(self._lab, type(step))
            if isinstance(step, Quiet | AddPartitions):
                disturbances.forwarder_of(self._lab)
            if isinstance(step, Quiet | HalfOpen) and self._service and self._service.apart:
                raise UsageError(
                    "your service reaches the brokers by itself, where kafkalab cannot meet its connections"
                )
            done: Done = self._make(step, targets)
        except UsageError as error:
            raise NotPlayed(one_line(error.message), skipped=step.optional) from None
        # A run proves nothing unless the lab has tried to write since its first fault.
        context.write(0, context.own_leader(0), PATIENCE)
        return done

    @singledispatchmethod
    def _make(self, step: Disturbance, targets: Targets) -> Done:
        raise NotImplementedError(step.verb)

    @_make.register
    def _half_open(self, step: HalfOpen, targets: Targets) -> Done:
        nodes = targets.nodes(step.target)
        if not disturbances.hang_up(self._lab, "silence", nodes):
            raise UsageError("no client had a connection open there")
        self._context.record_fault(step.verb, [node.name for node in nodes])
        return Done(nodes)

    @_make.register
    def _move(self, step: Move, targets: Targets) -> Done:
        context, [node] = self._context, targets.nodes(step.target)
        address = disturbances.move(context.injector, node, [context.focus[0], context.topic])
        context.record_fault(step.verb, [node.name], manner=address)
        return Done([node])

    @_make.register
    def _quiet(self, step: Quiet, targets: Targets) -> Done:
        with self._unfed():
            self._context.record_fault(step.verb, (), manner=f"{step.seconds:g} s")
            self._pause(step.seconds)
            disturbances.hang_up(self._lab, "close_idle", idle=step.seconds / 2)
            self._pause(0.5)
        return Done()

    @_make.register
    def _expire_logins(self, step: ExpireLogins, targets: Targets) -> Done:
        self._context.record_fault(step.verb, (), manner=counted(step.times, "time"))
        self._pause(disturbances.logins_expire_at(self._lab, step.times) - time.monotonic())
        return Done()

    @_make.register
    def _add_partitions(self, step: AddPartitions, targets: Targets) -> Done:
        context, topic = self._context, self._topic()
        context.record_fault(step.verb, (), manner=f"{counted(step.count, 'more partition')} of {topic}")
        with context.workload.suspended():
            began, new = context.recorder.now(), topics.grow(self._lab, topic, step.count)
            self._created(Created(began, topic, list(new)))
        # A client looks for new partitions every five minutes by default, or when it loses a connection.
        for _ in range(2):  # the first time for producers, so that there is something to miss
            self._pause(1)
            disturbances.hang_up(self._lab, "close")
        return Done()

    @_make.register
    def _remake(self, step: Remake, targets: Targets) -> Done:
        context, topic = self._context, self._topic()
        with self._unfed():
            if self._service and (lag := self._service.await_idle()):
                raise UsageError(f"your service had not finished with {topic}: {lag}")
            context.record_fault(step.verb, (), manner=topic)
            began, count = context.recorder.now(), topics.remake(self._lab, topic)
            self._created(Created(began, topic, list(range(count)), context.recorder.now()))
        return Done()

    @_make.register
    def _truncate(self, step: Truncate, targets: Targets) -> Done:
        """Only the lab's records are cut, so that the service is blamed for no loss of its own."""
        context, service, key = self._context, self._service, (self._context.topic, 0)
        if service and key not in service.traffic.fetched:
            raise UsageError("only the lab's own topic can be cut back, and your service does not read that")
        with ExitStack() as stack:
            stack.enter_context(context.workload.suspended())
            stack.enter_context(self._requests.refusing("Produce", "NOT_ENOUGH_REPLICAS"))
            self._pause(0.5)  # for the writes that are under way to reach every replica
            with disturbances.truncating(context.injector, key):
                end = self._write_doomed(step.count)
                read = self._await_read(end)
                context.record_fault(step.verb, (), manner=counted(step.count, "record"))
                stack.enter_context(self._requests.refusing("Fetch", "NOT_LEADER_OR_FOLLOWER"))
            for _ in range(step.count + 10):
                context.write(0, context.own_leader(0), PATIENCE)
        if not read:  # said only now, since the records had to be cut all the same
            raise NotPlayed(
                "your consumer did not fetch the records that were then cut", skipped=step.optional
            )
        return Done()

    @_make.register
    def _rebalance(self, step: Rebalance, targets: Targets) -> Done:
        context = self._context
        read: Sequence[str] = sorted(self._service.traffic.read) if self._service else [context.topic]
        if self._service and context.group == context.own_group:
            raise UsageError("your service is in no consumer group")
        began = context.recorder.now()
        try:
            disturbances.rebalance(self._lab, context.group, read, step.seconds)
        except KafkaRefusal as refusal:
            raise UsageError(
                f"Kafka did not let the lab join the group {context.group}: {refusal.name}"
            ) from None
        context.record_fault(step.verb, (), manner=context.group, at=began)
        return Done()

    @_make.register
    def _roll(self, step: Roll, targets: Targets) -> Done:
        custody = self._lab.runtime.custody
        assert custody
        names, unfinished = custody.roll()
        return self._await_restarts(step, names, unfinished)

    @_make.register
    def _drain(self, step: Drain, targets: Targets) -> Done:
        custody = self._lab.runtime.custody
        assert custody
        [node], whereabouts = targets.nodes(step.target), self._lab.whereabouts()
        places = {
            name: zone if step.whole == "zone" else machine for name, (machine, zone) in whereabouts.items()
        }
        if not (place := places.get(node.name)):
            raise UsageError(f"the {step.whole} of {node.name} is not known", "give the cluster racks")
        names = [name for name in places if places[name] == place]
        return self._await_restarts(step, names, custody.drain(names), f"the {step.whole} {place}")

    def _await_restarts(
        self, step: Disturbance, names: Sequence[str], unfinished: Obstacle, manner: str = ""
    ) -> Done:
        def obstacle() -> str | None:
            self._meanwhile()
            return unfinished()

        self._context.record_fault(step.verb, names, manner=manner)
        wait_until(f"{listed(names)} to be restarted", obstacle, _RESTART * len(names), 0.5)
        self._context.injector.set_network(
            self._lab.state.network
        )  # a new pod has no rules, and a new address
        return Done([self._lab.spec.node(name) for name in names])

    def _topic(self) -> str:
        context = self._context
        return self._service.upkeep.topic(context.focus[0]) if self._service else context.topic

    def _created(self, created: Created) -> None:
        self._context.recorder.add(created)
        if created.topic == self._context.topic:
            self._context.workload.partitions = created.partitions[-1] + 1
        if self._service:
            self._service.take_in(created)

    @contextmanager
    def _unfed(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(self._context.workload.suspended())
            if self._service:
                stack.enter_context(self._service.unfed())
            yield

    def _write_doomed(self, count: int) -> int:
        """They look like the lab's other records, and are in no history. Returns the offset after the last."""
        context, end = self._context, 0
        address = self._lab.addresses()[context.own_leader(0) or 0]
        for _ in range(count):
            record, value = context.tracker.issue(0, producer=0)
            context.tracker.withdraw(record)
            written = probe.produce(address, (context.topic, 0), value, "1", self._lab.within, value.rstrip())
            written.require()
            end = (written.offset or 0) + 1
        return end

    def _await_read(self, end: int) -> bool:
        key = (self._context.topic, 0)

        def hidden() -> str | None:
            self._meanwhile()
            seen = self._context.partition(key)
            return (
                None if seen and (seen.high_watermark or 0) >= end else "the followers are still in the ISR"
            )

        wait_until("the records to be readable", hidden, self._lab.within)
        return not self._service or self._service.upkeep.await_fetch(key, end)

    def _pause(self, seconds: float) -> None:
        self._context.pause(seconds, self._meanwhile)

"""One run, from an empty topic to a verdict."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from kafkalab import __version__
from kafkalab.errors import KafkalabError, UsageError, WaitTimeout, as_lab_error
from kafkalab.history import events
from kafkalab.history.loading import FILE_NAME, read_history
from kafkalab.history.recorder import Recorder
from kafkalab.lab import topics
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import Borrowed
from kafkalab.model.uses import Question, Use, predict
from kafkalab.processes import return_memory
from kafkalab.proxy.tap.rules import WORKLOAD_CLIENT
from kafkalab.report.files import write_reports
from kafkalab.run.context import PATIENCE, RunContext, own_group
from kafkalab.run.final_read import read_back
from kafkalab.run.labs import spec_played
from kafkalab.run.plan import PlannedRun
from kafkalab.run.steps.player import Stepper
from kafkalab.run.steps.requests import Requests
from kafkalab.run.steps.transactions import prepare_coordinator, watch_stable_offset
from kafkalab.run.watch import Watch
from kafkalab.scenario.transactions import needs_coordinator
from kafkalab.spec.cluster import MIN_ISR, ClusterSpec, NodeSpec
from kafkalab.spec.masking import Mask
from kafkalab.spec.timers import changed_timers
from kafkalab.system.description import Description, alters_topic
from kafkalab.system.participant import Participant
from kafkalab.system.patience import GaveUp
from kafkalab.system.service import Service
from kafkalab.system.view import ClusterView
from kafkalab.system.watched import WatchedService
from kafkalab.system.whole import WholeSystem
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import RunResult
from kafkalab.waiting import wait_until
from kafkalab.workload.clients import client_settings
from kafkalab.workload.consumer import GroupConsumer
from kafkalab.workload.producer import SteadyProducer
from kafkalab.workload.steady import Producer, Workload
from kafkalab.workload.tracker import Tracker
from kafkalab.workload.transactional import TransactionalProducer


class RunListener:
    """Told of a run as it happens. This one does not listen."""

    def progress(self, text: str) -> None: ...

    def began(self, start: events.Start, focus: events.Focus) -> None: ...

    def doing(self, text: str, context: RunContext | None) -> None:
        """A run in another process gives no `context`."""

    def stepped(self, step: events.StepDone) -> None: ...

    def ended(self, result: RunResult) -> None: ...


@dataclass(frozen=True)
class RunOptions:
    """What all the runs of one invocation share. `origins` says where a compose file sets each setting."""

    out: Path = Path("kafkalab-runs")
    keep: bool = False
    client: Description | None = None
    origins: Mapping[str, str] = field(default_factory=dict)


class Runner:
    def __init__(
        self,
        play: PlannedRun,
        lab: LiveLab,
        loan: Borrowed,
        folder: Path,
        command: tuple[str, ...],
        options: RunOptions,
        listener: RunListener,
    ) -> None:
        self._scenario, self._lab, self._folder, self._listener = play.scenario, lab, folder, listener
        (folder / "logs").mkdir()
        self._began = time.time()
        self._mask = Mask(lab.access.security)
        self._recorder = Recorder(folder / FILE_NAME, self._mask)
        self._clients = client_settings(
            lab.blueprint.bootstrap, folder / "logs" / "clients.log", lab.access.security
        )
        theirs = options.client
        self._groups_work = predict(lab.spec, Question(Use.GROUPS), []).works
        self._start = self._start_event(loan.prefix, command, theirs)
        self._recorder.add(self._start)
        topic, (their_topics, their_groups) = (
            loan.prefix,
            (theirs.written, theirs.groups) if theirs else ((), ()),
        )
        self._context = RunContext(
            lab,
            play.scenario,
            self._recorder,
            Watch(lab, [topic, *their_topics], self._recorder.add, self._recorder.at),
            Tracker(self._recorder, topic, play.scenario.producer.size),
            topic,
            (topic, 0),
            next(iter(their_groups), own_group(topic)),
            options.origins,
            Workload(play.scenario.topic.partitions, lab.within),
        )
        self._theirs, self._token = theirs, loan.token

    def play(self) -> RunResult:
        """Also after an error or an interrupt, the run's folder ends up with a history, logs and reports."""
        try:
            with ExitStack() as cleanup:
                cleanup.callback(self._context.watch.close)
                cleanup.callback(setattr, self._lab, "on_reshape", self._lab.on_reshape)
                self._lab.on_reshape = self._reshaping
                self._run(cleanup)
        except GaveUp:
            pass  # it is in the history
        except (KafkalabError, OSError) as error:
            self._trouble(error)
        except KeyboardInterrupt:
            self._recorder.add(events.Trouble(self._recorder.now(), "the run was interrupted"))
            self._conclude()
            raise
        return self._conclude()

    def _run(self, cleanup: ExitStack) -> None:
        context = self._context
        cleanup.callback(context.tracker.abandon, None, "NO_REPORT")
        service = self._service(self._theirs, cleanup) if self._theirs else None
        participant, requests = service or Participant(), Requests(context, service)
        cleanup.callback(requests.close)
        self._set_up(cleanup, service)
        try:
            stepper = Stepper(self._context, service, requests, self._doing, self._listener.stepped)
            stepper.play(self._scenario.steps)
            requests.finish()
            participant.before_mending()
        except GaveUp:
            pass  # it is in the history
        except (KafkalabError, OSError) as error:
            self._trouble(error)  # what was written so far is still worth checking
        requests.close()
        producer, consumer = context.workload.producer, context.workload.consumer
        if isinstance(producer, TransactionalProducer):
            producer.order("abort")  # the steps may have left one open
        self._phase("healing", "healing, and waiting for every replica")
        context.injector.restore()
        self._phase("recovered", "writing again")
        self._await_acknowledgement(self._recorder.now())
        participant.finish()
        self._doing("reading every record back")
        producer.close(flush=self._lab.within)
        context.finish_background()
        read_back(context, consumer if self._start.outcome.get("skipped", "any") != "any" else None)

    def _service(self, described: Description, cleanup: ExitStack) -> Service:
        context = self._context

        def nudge(partition: int) -> None:
            if not self._scenario.producer.rate:
                context.write(partition, context.own_leader(partition), PATIENCE)

        def is_labs(value: bytes | None) -> bool:
            return context.tracker.id_of(value) != events.FOREIGN

        view = ClusterView(
            self._lab, self._recorder, context.watch, context.topic, self._clients, self._mask, is_labs, nudge
        )
        waits = self._scenario.wait_for_service
        kind = WholeSystem if described.send else WatchedService
        return kind(described, view, self._folder, self._token, self._doing, cleanup, waits=waits)

    def _set_up(self, cleanup: ExitStack, service: Service | None) -> None:
        """The lab's first partition has the same replicas as the service's busiest, so a fault hits both alike."""
        plan, lab = self._scenario.topic, self._lab
        replicas = [lab.spec.node(name).id for name in plan.replicas]
        factor = len(replicas) or plan.replication_factor or lab.spec.replication_factor
        min_isr = plan.min_isr or min(self._start.spec.min_isr, factor)
        named = bool(self._theirs and self._theirs.written)
        if service and named:
            self._start_service(service)
            if misfit := self._misfit():
                raise UsageError(misfit, "choose one that pins nothing, such as client-safety")
            replicas, min_isr = self._placement()
        context = self._context
        self._doing("creating the topic")
        assignment = topics.spread(lab, plan.partitions, len(replicas) or factor, replicas)
        topics.create(
            lab, context.topic, config={**plan.config, MIN_ISR: str(min_isr)}, assignment=assignment
        )
        if needs_coordinator(self._scenario):
            prepare_coordinator(context)
        context.workload.start(self._start_clients)
        cleanup.callback(context.workload.close)
        self._doing("writing the first records")
        self._await_acknowledgement(0)
        if self._groups_work:
            waiting = "the lab's consumer group to read"
            wait_until(
                waiting,
                lambda: None if context.workload.consumer.has_read else "nothing read",
                self._lab.deadlines.start,
            )
        if service and not named:
            self._start_service(service)
            self._refocus_if_unfit()
            if (context := self._context).focus[0] != context.topic:
                replicas, min_isr = self._placement()
                topics.place(lab, (context.topic, 0), replicas)
                topics.configure(lab, context.topic, {MIN_ISR: str(min_isr)})
        seen = topics.partitions(self._lab, context.focus[0])[context.focus[1]]
        focus = events.Focus(self._recorder.now(), *context.focus, seen.replicas, min_isr)
        self._recorder.add(focus)
        if needs_coordinator(self._scenario) or context.transactional_id != context.own_transactional_id:
            cleanup.callback(watch_stable_offset(context).close)
        self._listener.began(self._start, focus)

    def _start_clients(self, partitions: int) -> tuple[Producer, GroupConsumer]:
        context, plan = self._context, self._scenario.producer
        settings = {**self._clients, "client.id": WORKLOAD_CLIENT}
        producer: Producer
        if plan.transactional:
            producer = TransactionalProducer(
                plan, settings, context.own_transactional_id, context.tracker, partitions, self._recorder
            )
            self._context = replace(context, transactions=producer)
        else:
            producer = SteadyProducer(
                plan, settings, context.tracker, partitions, context.note, lambda: self._lab.starting
            )
        return producer, GroupConsumer(context.own_group, settings, context.tracker, self._recorder)

    def _start_service(self, service: Service) -> None:
        self._doing("waiting for your traffic")
        context, habits, traffic = self._context, service.start(), service.traffic
        self._context = replace(
            context,
            focus=habits.focus or context.focus,
            group=habits.group or context.group,
            their_ids=lambda: traffic.transactional_ids,
        )

    def _placement(self) -> tuple[list[int], int]:
        """The focus partition's replicas, leader first, and its min ISR."""
        topic, number = self._context.focus
        seen, min_isr = topics.partitions(self._lab, topic)[number], self._lab.admin.min_isr(topic)
        return sorted(seen.replicas, key=lambda replica: replica != seen.leader), min_isr

    def _misfit(self) -> str | None:
        """Why the scenario cannot be played on the service's topic."""
        topic, plan, (replicas, min_isr) = self._context.focus[0], self._scenario.topic, self._placement()
        if plan.replication_factor not in (None, len(replicas)) or plan.min_isr not in (None, min_isr):
            return (
                f"{topic} has {len(replicas)} replicas and {MIN_ISR} {min_isr}, and the scenario pins others"
            )
        return alters_topic(self._scenario)

    def _refocus_if_unfit(self) -> None:
        """A topic that the tap found is no reason to refuse a scenario, which is then played on the lab's own."""
        context = self._context
        if context.focus[0] != context.topic and (misfit := self._misfit()):
            context.note(f"the faults aimed at the lab's topic and not at {context.focus[0]}, since {misfit}")
            self._context = replace(context, focus=(context.topic, 0))

    def _await_acknowledgement(self, after: float) -> None:
        context = self._context

        def pending() -> str | None:
            if not self._scenario.producer.rate:
                return context.write(0, context.own_leader(0), PATIENCE).error
            last = context.tracker.last_from_workload
            return None if last and last.sent >= after else "the lab's producer has had none acknowledged"

        try:
            wait_until("a record to be acknowledged", pending, self._lab.within + 10)
        except WaitTimeout as error:
            said = context.write(0, context.own_leader(0), PATIENCE).word
            last = context.transactions and context.transactions.last_error
            advice = [f"the lab's transactional producer last got {last}"] if last else []
            raise WaitTimeout(error.message, f"a single write to the leader is {said}", *advice) from None

    def _conclude(self) -> RunResult:
        with suppress(OSError):
            for at, seconds in self._lab.runtime.links.delays(self._began):
                self._recorder.add(events.Late(round(at - self._began, 4), seconds))
        if (custody := self._lab.runtime.custody) and (why := custody.lost_touch(self._began)):
            self._recorder.add(events.Severed(self._recorder.now(), why))
        self._recorder.end()
        self._save_logs(self._lab.spec.nodes)
        return_memory()
        history = read_history(self._folder)
        result = judge(history)
        write_reports(history, result)
        return result

    def _reshaping(self, spec: ClusterSpec) -> None:
        self._save_logs(self._lab.spec.without(*spec.nodes).nodes)  # those that leave take theirs with them
        self._recorder.add(events.Reshaped(self._recorder.now(), spec))

    def _save_logs(self, nodes: Sequence[NodeSpec]) -> None:
        for node in nodes:
            with suppress(KafkalabError, OSError):
                log = self._lab.runtime.logs(node, since=self._began)
                with (self._folder / "logs" / f"{node.name}.log").open("a", encoding="utf-8") as file:
                    file.write(self._mask.text(log))

    def _phase(self, phase: Literal["healing", "recovered"], doing: str) -> None:
        self._recorder.add(events.Phase(self._recorder.now(), phase))
        self._doing(doing)

    def _doing(self, text: str) -> None:
        self._listener.doing(text, self._context)

    def _trouble(self, error: KafkalabError | OSError) -> None:
        error = as_lab_error(error) if isinstance(error, OSError) else error
        self._recorder.add(events.Trouble(self._recorder.now(), "; ".join([error.message, *error.advice])))

    def _start_event(self, topic: str, command: tuple[str, ...], theirs: Description | None) -> events.Start:
        scenario, lab = self._scenario, self._lab
        outcome = scenario.expected()
        if not self._groups_work:
            del outcome["skipped"]
        return events.Start(
            t=0,
            format=events.FORMAT,
            started_at=datetime.fromtimestamp(self._began, UTC).isoformat(timespec="milliseconds"),
            scenario=scenario.name,
            variant=scenario.variant,
            about=scenario.about,
            document=scenario.document,
            spec=spec_played(lab),
            lab=events.LabInfo(
                lab.store.name, lab.blueprint.runtime, lab.blueprint.bootstrap, lab.state.temporary
            ),
            topic=topic,
            producer=scenario.producer,
            outcome=outcome,
            changed_timers=changed_timers(lab.spec),
            command=tuple(map(self._mask.text, command)),
            client=theirs.recorded(self._mask.text) if theirs else None,
            version=__version__,
        )

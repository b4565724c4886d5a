"""A running cluster."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from kafkalab.api.node import Node
from kafkalab.api.requests import RequestFault
from kafkalab.api.topic import Topic, kafka_text
from kafkalab.errors import UsageError
from kafkalab.faults.requests.refuse import Refuse
from kafkalab.forms.requests import unknown_error, unknown_request, unrefusable
from kafkalab.lab import disturbances, lifecycle, status, topics
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.changes import membership, migration, upgrade
from kafkalab.lab.changes.reshape import Reshaper
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.lab.reaper import Reaper
from kafkalab.lab.state import Store
from kafkalab.lab.status import Status
from kafkalab.run.steps.rules import Rules
from kafkalab.run.steps.targets import Targets
from kafkalab.runtimes.protocol import Progress
from kafkalab.spec.cluster import MIN_ISR
from kafkalab.spec.flags import CLUSTER_FLAGS, HOSTING_FLAGS
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.request_names import RuleAction
from kafkalab.verdict.result import RunResult

File = str | os.PathLike[str]


def _quiet(_: str) -> None:
    pass


def cluster_options(
    *,
    racks: int | Mapping[str, Sequence[str]] | None = None,
    settings: Mapping[str, object] | None = None,
    **plain: Any,
) -> ClusterOptions:
    return ClusterOptions(
        racks=None if isinstance(racks, Mapping) else racks,
        rack={rack: tuple(nodes) for rack, nodes in racks.items()} if isinstance(racks, Mapping) else {},
        settings={key: kafka_text(value) for key, value in (settings or {}).items()},
        **plain,
    )


class Lab:
    """A real Kafka cluster. Make one with `Lab.start`, or find one with `Lab.attach`."""

    def __init__(self, live: LiveLab, reaper: Reaper | None = None, *, owned: bool = False) -> None:
        self._live, self._reaper, self._owned = live, reaper, owned
        self._rules: Rules | None = None

    @classmethod
    def start(
        cls,
        *,
        mode: Literal["kraft", "kraft-combined", "zookeeper"] | None = None,
        brokers: int | None = None,
        controllers: int | None = None,
        replication_factor: int | None = None,
        min_isr: int | None = None,
        kafka: str | None = None,
        racks: int | Mapping[str, Sequence[str]] | None = None,
        settings: Mapping[str, object] | None = None,
        timers: Literal["fast", "kafka"] | None = None,
        security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None,
        sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None,
        quorum: Literal["static", "dynamic"] | None = None,
        log_dirs: int | None = None,
        runtime: Literal["auto", "docker", "local"] | None = None,
        name: str | None = None,
        port: int | None = None,
        advertise_host: str | None = None,
        image: str | None = None,
        zookeeper_image: str | None = None,
        ui: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Start a cluster, and return when an acks=all write would succeed. The arguments are the CLI's flags.

        With no `name` the lab is temporary: it takes free ports and ends with this process, however that ends.
        It runs on local JVMs, unless an argument or Windows needs Docker.
        A named lab is the same as `kafkalab up --name`. Leaving a `with` block removes a lab that this call made.
        """
        given = dict(locals())
        options = cluster_options(
            **{flag.name: given[flag.name] for flag in CLUSTER_FLAGS if flag.name in given}
        )
        hosting = Hosting(**{flag.name: given[flag.name] for flag in HOSTING_FLAGS})
        if name is None:
            return cls(*lifecycle.start_temporary(options, hosting, progress or _quiet), owned=True)
        existed = Store(name).load() is not None
        return cls(lifecycle.up(name, options, hosting, progress or _quiet), owned=not existed)

    @classmethod
    def attach(cls, name: str = "default", *, progress: Progress | None = None) -> Self:
        """A lab that is running already. Leaving a `with` block leaves it running."""
        return cls(lifecycle.require(name, progress or _quiet))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_rules()
        if self._owned:
            self.down()

    def __repr__(self) -> str:
        return f"<Lab {self.name}: {self._live.spec.summary}>"

    @property
    def name(self) -> str:
        return self._live.store.name

    @property
    def bootstrap(self) -> str:
        """For `bootstrap.servers`. The ports stay the same through every fault."""
        return self._live.blueprint.bootstrap

    @property
    def client_config(self) -> dict[str, str]:
        """The librdkafka settings that connect: `bootstrap.servers`, and what a secured lab asks for."""
        return self._live.client_config

    @property
    def client_properties(self) -> Path | None:
        """The same as a file for Java clients and Kafka's tools. None unless the lab is secured."""
        return self._live.access.properties_file

    @property
    def nodes(self) -> list[Node]:
        return [Node(self._live, node) for node in self._live.spec.nodes]

    @property
    def brokers(self) -> list[Node]:
        return [Node(self._live, node) for node in self._live.spec.brokers]

    @property
    def quorum(self) -> list[Node]:
        """The KRaft controllers, or the ZooKeeper servers."""
        return [Node(self._live, node) for node in self._live.spec.quorum]

    def node(self, name: str) -> Node:
        return Node(self._live, self._live.spec.node(name))

    def controller(self) -> Node:
        """The active controller. During an election this waits for it."""
        return self._playing("controller")

    def coordinator(self, group: str) -> Node:
        """The broker that coordinates a consumer group."""
        return self._playing("coordinator", group)

    def status(self) -> Status:
        return status.status(self._live)

    def create_topic(
        self,
        name: str,
        *,
        partitions: int = 1,
        replication_factor: int | None = None,
        min_isr: int | None = None,
        replicas: Sequence[Node] = (),
        settings: Mapping[str, object] | None = None,
    ) -> Topic:
        """Returns once every partition has a leader. `replicas` fixes partition 0's brokers, leader first."""
        live = self._live
        live.refresh()
        if replicas and replication_factor not in (None, len(replicas)):
            raise UsageError(
                f"{len(replicas)} replicas are named, and the replication factor is {replication_factor}"
            )
        config = {key: kafka_text(value) for key, value in (settings or {}).items()}
        config |= {} if min_isr is None else {MIN_ISR: str(min_isr)}
        ids = [node.id for node in replicas]
        assignment = topics.spread(live, partitions, len(ids), ids) if ids else []
        topics.create(live, name, partitions, replication_factor, config, assignment)
        return Topic(live, name)

    def topic(self, name: str) -> Topic:
        self._live.refresh()
        topics.partitions(self._live, name)
        return Topic(self._live, name)

    def topics(self) -> list[Topic]:
        """All but Kafka's internal ones."""
        return [Topic(self._live, topic.name) for topic in self.status().topics]

    def add_broker(self, *, rack: str | None = None) -> Node:
        """Nothing moves to it until a topic is reassigned or created."""
        with self._live.locked():
            return Node(self._live, membership.add_broker(self._live, rack))

    def add_controller(self) -> Node:
        """To a dynamic quorum. Returns when it votes."""
        with self._live.locked():
            return Node(self._live, membership.add_controller(Reshaper(self._live)))

    def configure(self, settings: Mapping[str, object]) -> None:
        """Change the defaults of all brokers while they run. None takes a change back."""
        with self._live.locked():
            changes = {key: None if value is None else kafka_text(value) for key, value in settings.items()}
            topics.configure(self._live, None, changes)

    def upgrade(self, kafka: str, *, image: str | None = None) -> None:
        """Restart the nodes on this version, one at a time. Until `finalize_upgrade`, the same call goes back."""
        with self._live.locked():
            upgrade.upgrade(Reshaper(self._live), str(kafka), image)

    def finalize_upgrade(self) -> dict[str, int]:
        """Raise the features to the nodes' version, and return their levels. It cannot be undone."""
        with self._live.locked():
            return upgrade.finalize(Reshaper(self._live))

    def migrate(self, to: Literal["provision", "hybrid", "dual-write", "finalize"] = "finalize") -> list[str]:
        """From ZooKeeper to KRaft, up to this phase. Returns the lines of the runbook."""
        runbook: list[str] = []
        with self._live.locked():
            migration.migrate(Reshaper(self._live, tell=runbook.append), to)
        return runbook

    def migrate_back(self) -> list[str]:
        """Back to ZooKeeper, from any phase before `finalize`. Returns the lines of the runbook."""
        runbook: list[str] = []
        with self._live.locked():
            migration.migrate_back(Reshaper(self._live, tell=runbook.append))
        return runbook

    def drop_answer(self, request: str, *, times: int | None = 1, timeout: float = 30) -> RequestFault:
        """The broker does what your client asks, and the client's connection closes unanswered.

        `times=None` lasts until it is ended. `timeout` is the seconds to wait for each request.
        """
        return self._at_request("drop_answer", request, timeout, times)

    def refuse(self, request: str, error: str, *, times: int | None = 1, timeout: float = 30) -> RequestFault:
        """Your client gets this error, and the request never reaches the broker. The rest is as for `drop_answer`."""
        if complaint := unrefusable(request) or unknown_error(error):
            raise UsageError(*complaint)
        for flaw in Refuse(request=request, with_=error).flaws():
            raise UsageError(flaw.message, flaw.fix)
        return self._at_request("refuse", request, timeout, times, error)

    def hold(self, request: str, *, timeout: float = 30) -> RequestFault:
        """Keep back the next such request, and close the client's side. `release` delivers it late."""
        return self._at_request("hold", request, timeout)

    def await_request(self, request: str, *, timeout: float = 30) -> None:
        """Wait until a request like this has been answered. Your client must run on another thread or process."""
        with self._at_request("await", request, timeout):
            pass

    @contextmanager
    def at(self, request: str, *, timeout: float = 30) -> Iterator[None]:
        """The block begins when your client sends such a request, which waits until the block ends."""
        with self._at_request("at", request, timeout) as waiting:
            waiting.wait()
            yield

    def close_idle(self, seconds: float = 1) -> int:
        """Close the connections on which clients have been idle this long, as brokers do. Returns how many."""
        with self._live.locked():
            return disturbances.hang_up(self._live, "close_idle", idle=seconds)

    def expire_logins(self) -> None:
        """Wait until every SASL login that holds now has run out. The lab needs `connections.max.reauth.ms`."""
        time.sleep(disturbances.logins_expire_at(self._live, 1) - time.monotonic())

    def rebalance(self, group: str, topics: Sequence[str], seconds: float = 1) -> None:
        """Join a consumer group for that long, as a reader of these topics. Nothing is read or committed."""
        disturbances.rebalance(self._live, group, topics, seconds)

    def heal(self) -> None:
        """End every fault, start what is down, and wait until every replica is in sync."""
        self._end_rules()
        with self._live.locked():
            Injector(self._live).restore()

    def run(
        self,
        scenario: File,
        *,
        variant: str | None = None,
        out: File = "kafkalab-runs",
        command: Sequence[str] = (),
        topics: Sequence[str] = (),
        groups: Sequence[str] = (),
        acked: File | None = None,
        seen: File | None = None,
        id_from: str | None = None,
        ready_timeout: float | None = None,
        recover_within: float | None = None,
        guarantee: str | None = None,
        tap: bool = True,
        input: str | None = None,
        outputs: Sequence[str] = (),
        feed: str | None = None,
        instances: int = 1,
        ordered: bool = False,
        allow_unchecked: Sequence[str] = (),
        system: File | None = None,
        allow_remote: bool = False,
    ) -> RunResult:
        """Play a bundled scenario or a file on this lab, as `kafkalab chaos` does, and hand the lab back healthy.

        A failed run is a result and no exception: assert on `passed`. A scenario that changes the nodes, damages
        a disk or expects loss is played on a temporary lab like this one. `system` is a system file, whose URLs
        must be on this machine unless you pass `allow_remote`.
        """
        from kafkalab.run.batch import Batch
        from kafkalab.run.plan import Asked, PlannedRun, plan
        from kafkalab.run.runner import RunOptions
        from kafkalab.scenario.catalogue import find
        from kafkalab.system.file import described
        from kafkalab.system.parts import program

        live, source = self._live, os.fspath(scenario)
        live.refresh()
        self._end_rules()
        if any(isinstance(words, str) for words in (command, topics, groups, outputs, allow_unchecked)):
            raise UsageError(
                "command, topics, groups, outputs and allow_unchecked are lists, and one of them is a string",
                "put it in a list",
            )
        client = described(
            Path(system) if system else None,
            processes=program(command, instances),
            topics=tuple(topics),
            groups=tuple(groups),
            acked=Path(acked) if acked else None,
            seen=Path(seen) if seen else None,
            id_from=id_from,
            ready_timeout=ready_timeout,
            recover_within=recover_within,
            guarantee=guarantee,
            tap=tap,
            input=input,
            outputs=tuple(dict.fromkeys(outputs)),
            feed=feed,
            ordered=ordered or None,
            allow_unchecked=tuple(allow_unchecked),
        ).or_none()
        if client and client.remote_hosts and not allow_remote:
            raise UsageError(
                f"{system} has a URL on {client.remote_hosts[0]}, which is not this machine",
                "pass allow_remote=True to send test inputs there",
            )
        plays = plan(
            [(source, find(source))],
            [Asked(hosting=Hosting(live.blueprint.runtime))],
            variants=[variant] if variant else [],
            running=live.state.options,
            client=client,
        )
        if len(plays) > 1:
            names = ", ".join(str(play.variant) for play in plays)
            raise UsageError(f"{source} has several variants", f"pass variant= one of: {names}")
        elsewhere = any(isinstance(play, PlannedRun) and play.needs_own_lab for play in plays)
        with Batch(RunOptions(Path(out), client=client), live, only_there=not elsewhere) as batch:
            return batch.play(plays)[0]

    def down(self, *, keep_data: bool = False) -> None:
        """Remove the lab. With `keep_data`, `Lab.start(name=…)` brings it back with every record."""
        self._end_rules()
        lifecycle.down(self._live.store, self._live.progress, keep_data=keep_data)
        self._owned = False
        if self._reaper:
            self._reaper.disarm()

    def _at_request(
        self,
        action: RuleAction,
        request: str,
        timeout: float,
        times: int | None = 1,
        error: str | None = None,
    ) -> RequestFault:
        if complaint := unknown_request(request):
            raise UsageError(*complaint)
        self._live.refresh()
        self._rules = self._rules or Rules(self._live, "users")
        return RequestFault(self._rules.add(action, request, times, error), timeout)

    def _end_rules(self) -> None:
        rules, self._rules = self._rules, None
        if rules:
            rules.close()

    def _playing(self, part: str, group: str = "") -> Node:
        self._live.refresh()
        return Node(self._live, Targets.by_hand(self._live, group=group).nodes([part])[0])

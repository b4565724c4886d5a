"""The cluster that a runbook is for: its names and addresses, and the commands that every runbook shares."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace

from kafkalab.runbook.document import Part, Run, code
from kafkalab.runbook.edits import Edit, edits
from kafkalab.runbook.files import File, file_of
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.origin import Origin
from kafkalab.spec.settings import AUTHORIZER

ADMIN = "admin.properties"
STOP, START = "bin/kafka-server-stop.sh", 'bin/kafka-server-start.sh -daemon "$CONFIG"'
# The script only sends a signal, and a node that starts too soon finds its folder locked.
_GONE = "while pgrep -f 'kafka[.]Kafka' >/dev/null; do sleep 1; done"


@dataclass(frozen=True)
class Site:
    spec: ClusterSpec
    origin: Origin | None

    def file(self, node: NodeSpec) -> File:
        return file_of(self.spec, self.origin, node)

    def names(self, nodes: Iterable[NodeSpec]) -> list[str]:
        return [self.file(node).name for node in nodes]

    def id(self, node: NodeSpec) -> str:
        own = self.origin and self.origin.nodes.get(node.name)
        return f"<id of {own.name}>" if own and own.id is None else str(node.id)

    def at(self, spec: ClusterSpec) -> "Site":
        return replace(self, spec=spec)

    def edits(self, after: ClusterSpec, nodes: Iterable[NodeSpec]) -> list[Edit]:
        return edits(self.spec, after, self.origin, nodes)

    @property
    def broker(self) -> File:
        """One that stands for all."""
        return self.file(self.spec.brokers[0])

    @property
    def secured(self) -> bool:
        return self.broker.protocol(self.broker.broker_listener) != "PLAINTEXT"

    def tool(self, name: str, *words: str, login: str = "--command-config") -> str:
        """One of Kafka's scripts, and any subcommand that must come first. `login` is its flag for a client's file."""
        script, *first = name.split()
        admin = (login, ADMIN) if self.secured else ()
        return shlex.join(
            [f"bin/kafka-{script}.sh", *first, "--bootstrap-server", self.servers, *admin, *words]
        )

    @property
    def servers(self) -> str:
        """On the listener where the brokers trust each other."""
        return ",".join(file.address(file.broker_listener) for file in map(self.file, self.spec.brokers[:3]))

    def conventions(self) -> list[Part]:
        login = (
            f"`{ADMIN}` is a client's file that logs in to the listener {code(self.broker.broker_listener)}"
        )
        return [
            "Run each command in Kafka's folder. `$CONFIG` is the path of the node's settings file. Keep a copy of "
            "each file before you change it. Words in angle brackets stand for a value that you fill in.",
            "The commands that stop and start a node suit a machine with one node. If a service manager or a container "
            "engine runs yours, use that instead.",
            *([f"{login} as a super user."] if self.secured else []),
            *(
                ["The tools leave out the topics that their user may not describe."]
                if AUTHORIZER in self.broker.settings
                else []
            ),
            "Begin only when every replica is in sync, and this prints nothing:",
            self.in_sync(),
        ]

    def in_sync(self) -> Run:
        return Run([self.tool("topics", "--describe", "--under-replicated-partitions")])

    def stop(self, nodes: Iterable[NodeSpec]) -> Run:
        return Run([STOP, _GONE], self.names(nodes))

    def restart(self, nodes: Iterable[NodeSpec], start: str = START) -> Run:
        return Run([STOP, _GONE, start], self.names(nodes))

    def after_each_broker(self) -> list[Part]:
        return [
            "After each broker, wait until its log says `started`, and this prints nothing:",
            self.in_sync(),
        ]

    def after_each_controller(self) -> list[Part]:
        return [
            "After each controller, wait until one is the `Leader` here, and the one that restarted has a `Lag` of 0 "
            "and a fresh `LastFetchTimestamp`:",
            Run([self.tool("metadata-quorum", "describe", "--replication")]),
        ]

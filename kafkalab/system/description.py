"""What the user says of their own system and traffic, in flags or in a file."""

import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from graphlib import TopologicalSorter
from ipaddress import ip_address
from math import inf
from pathlib import Path

from urllib3.util import parse_url

from kafkalab.errors import UsageError, suggest
from kafkalab.history.events import ClientInfo, ProcessInfo
from kafkalab.phrases import counted
from kafkalab.runtimes.traits import Traits
from kafkalab.scenario import steps
from kafkalab.scenario.requests import require_no_tap_needed
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.service import service_words
from kafkalab.spec.targets import MAX_INSTANCES, MEMBER, ROLES, SERVICE
from kafkalab.system.ids import id_reader
from kafkalab.system.parts import DOCKER_ONLY, Command, Process, Send, Sink, Way
from kafkalab.workload.feed import read_template
from kafkalab.yaml_input import quote

# Seconds. A client on stock timeouts can need two minutes to leave a frozen broker: see docs/measurements.md.
RECOVER_WITHIN = 180
GUARANTEES = ("at-least-once", "exactly-once")
CHECKS = ("loss", "skips", "duplicates", "order", "recovery")
# Memory grows by about 120 MiB for each million.
MOST_RECORDS = 2_000_000
TOO_MANY = (
    f"the run was stopped at kafkalab's limit of {MOST_RECORDS:,} records; lower the rate, or shorten the run"
)
TOPIC_NAME = r"(?!__|\.\.?$)[A-Za-z0-9_.-]{1,249}"


def alters_topic(scenario: Scenario) -> str | None:
    """Why the scenario cannot be played on a topic of the user's, if a step is the reason."""
    for step in scenario.all_steps():
        if isinstance(step, steps.Elect | steps.Reassign) or (
            isinstance(step, steps.Configure) and not (step.topic or "").startswith("__")
        ):
            return f'{scenario.name} has the step "{step.verb}", and kafkalab never alters your topic'
    return None


@dataclass(frozen=True)
class Description:
    """`file` is the system file that it was read from, if any.

    With `send`, the lab gives the system its inputs, and judges by what is `stored` and by `verify`. A system that
    lacks an input is given `drain` seconds after it last did anything.
    """

    processes: tuple[Process, ...] = ()
    topics: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    acked: Path | None = None
    seen: Path | None = None
    id_from: str | None = None
    ready_timeout: float = 60
    recover_within: float = RECOVER_WITHIN
    guarantee: str = GUARANTEES[0]
    tap: bool = True
    input: str | None = None
    outputs: tuple[str, ...] = ()
    feed: str | None = None
    ordered: bool = False
    allow_unchecked: tuple[str, ...] = ()
    send: Send | None = None
    stored: tuple[Sink, ...] = ()
    verify: Command = ()
    drain: float = 60
    file: Path | None = None

    def or_none(self) -> "Description | None":
        """None if it names no service. A setting for a service that is not there is refused, and not ignored."""
        piped = self.input is not None or self.outputs or self.feed is not None
        if self.processes or self.send or self.topics or self.groups or self.acked or self.seen or piped:
            return self
        for field in fields(self):
            if getattr(self, field.name) != field.default:
                flag = "no-tap" if field.name == "tap" else field.name.replace("_", "-")
                raise UsageError(
                    f"--{flag} is about your service, and none is given",
                    "give its program after --, or add --topic NAME",
                )
        return None

    @property
    def written(self) -> tuple[str, ...]:
        """The topics that it is said to write. The faults aim at the first."""
        return tuple(dict.fromkeys((*self.topics, *self.outputs)))

    @property
    def of_pipeline(self) -> tuple[str, ...]:
        return (self.input, *self.outputs) if self.input else ()

    @property
    def id_source(self) -> str:
        """Where the ids of its files are in a record. A fed record has its id as its key."""
        return self.id_from or ("key" if self.input else "value")

    @property
    def started_here(self) -> bool:
        """Whether kafkalab starts all of it on this machine, and so tells it where the brokers are."""
        return bool(self.processes) and not any(each.resident or each.in_container for each in self.processes)

    @property
    def needs_a_list_to_be_killed(self) -> bool:
        """Whether only KAFKALAB_SEEN could show what a killed consumer had fetched and not processed."""
        return not (self.input or self.send or "skips" in self.allow_unchecked)

    @property
    def folder(self) -> Path:
        """Where its commands run."""
        return self.file.absolute().parent if self.file else Path.cwd()

    @property
    def instances(self) -> int:
        return sum(process.instances for process in self.processes)

    @property
    def targets(self) -> list[str]:
        """The names that a file has given to its processes and their instances."""
        return [word for each in self.processes if self.file for word in (each.name, *each.instance_names())]

    @property
    def levels(self) -> list[tuple[str, ...]]:
        """The names of its processes. Each level needs only those before it."""
        order, found = TopologicalSorter({each.name: each.needs for each in self.processes}), []
        order.prepare()
        while level := order.get_ready():
            found.append(level)
            order.done(*level)
        return found

    @property
    def ways(self) -> list[Way]:
        return list(filter(None, [self.send, *self.stored, *(each.ready for each in self.processes)]))

    @property
    def remote_hosts(self) -> list[str]:
        """Those in its URLs that are not plainly this machine."""
        return list(
            dict.fromkeys(host for way in self.ways if way.url and not _is_local(host := host_of(way.url)))
        )

    def numbers(self, word: str) -> list[int]:
        """The instances that `worker`, `worker-2` or `service` stands for. All are counted in one row, from 1."""
        names = [(each.name, name) for each in self.processes for name in each.instance_names()]
        found = [number for number, own in enumerate(names, 1) if word in own]
        return found or list(range(1, len(names) + 1)) * (word == SERVICE)

    def is_needed(self, process: Process) -> bool:
        return any(process.name in other.needs for other in self.processes)

    def uses_port_of(self, process: Process) -> bool:
        own = any("{port}" in text for text in process.texts())
        return own or any(f"{{{process.name}.port}}" in text for text in self._texts())

    def recorded(self, masked: Callable[[str], str] = str) -> ClientInfo:
        """A file's commands stay out of it, since they may hold the passwords of the user's own stores."""
        command = () if self.file else tuple(masked(word) for each in self.processes for word in each.run)
        return ClientInfo(
            *(command, self.topics, self.groups, self.id_source, self.guarantee, self.input, self.outputs),
            instances=self.instances or 1,
            ordered=self.ordered,
            allowed=self.allow_unchecked,
            processes=tuple(ProcessInfo(each.name, each.instances) for each in self.processes if self.file),
            ends=bool(self.send),
        )

    def check_project(self, nodes: Sequence[str], neighbours: str | None = None) -> None:
        """`nodes` are those of the user's own cluster, if one is attached, and `neighbours` is its trait."""
        for each in self.processes:
            if each.deployment and neighbours != "deployment":
                raise UsageError(
                    f"the process {each.name} is a Deployment, and no cluster on Kubernetes is named",
                    "add --kubernetes NAMESPACE/NAME, or give it a command under run",
                )
            if each.compose and neighbours != "compose":
                raise UsageError(
                    f"the process {each.name} is a Compose service, and no project is attached",
                    "use kafkalab chaos with --attach compose.yaml, or give it a command under run",
                )
            if self.file and (taken := {each.name, each.compose} & set(nodes)):
                raise UsageError(
                    f"{taken.pop()} is one of Kafka's nodes, and cannot be a process of your system too",
                    f"rename or remove {each.name} in {self.file}",
                )

    def check(self, scenario: Scenario) -> None:
        for name in (*self.topics, *self.outputs, *([] if self.input is None else [self.input])):
            if not re.fullmatch(TOPIC_NAME, name):
                raise UsageError(
                    f"{quote(name)} cannot be a topic of {'your service' if name in self.topics else 'a pipeline'}",
                    "use letters, digits, dots, hyphens and underscores, and give the flag once for each topic",
                    "a name that starts with __ is Kafka's own",
                )
        if "" in self.groups:
            raise UsageError("--group is empty", "give the id of your consumer group")
        if unknown := next((name for name in self.allow_unchecked if name not in CHECKS), None):
            raise UsageError(f"--allow-unchecked cannot be {quote(unknown)}", suggest(unknown, CHECKS))
        self._check_program()
        self._check_pipeline()
        id_reader("value" if self.id_from is None else self.id_from)
        if self.guarantee not in GUARANTEES:
            raise UsageError(f'--guarantee cannot be "{self.guarantee}"', suggest(self.guarantee, GUARANTEES))
        if not 0 < self.recover_within < inf:
            raise UsageError(f"recover_within cannot be {self.recover_within}", "give seconds, like 90")
        if not (self.processes or self.written or self.send):
            raise UsageError(
                "with no program to run, kafkalab needs the name of the topic that your service uses",
                "add --topic NAME, or give the program after --",
            )
        for file in filter(None, (self.acked, self.seen)):
            if (file.exists() and not file.is_file()) or not file.absolute().parent.is_dir():
                raise UsageError(f"{file} cannot be a file of ids", "name a file in a folder that exists")
        if self.acked and self.seen and self.acked.resolve() == self.seen.resolve():
            raise UsageError(
                "--acked and --seen name the same file", "the producer and the consumer each need their own"
            )
        if not self.tap:
            require_no_tap_needed(scenario, "--no-tap turns it off", "leave out --no-tap")
        if self.written and (altering := alters_topic(scenario)):
            raise UsageError(
                altering, "choose another scenario, or leave out --topic and write to KAFKALAB_TOPIC"
            )

    def _check_program(self) -> None:
        """That of the flags. A file's are checked as it is read."""
        for each in () if self.file else self.processes:
            if not 1 <= each.instances <= MAX_INSTANCES:
                raise UsageError(f"--instances cannot be {each.instances}", f"give 1 to {MAX_INSTANCES}")
            if not each.run:
                raise UsageError("--instances needs a program to start", "give it after --")
            if not shutil.which(each.run[0]):
                raise UsageError(
                    f'cannot run "{each.run[0]}": there is no such program, or it is not executable',
                    "the command runs with no shell: for pipes and variables, use -- sh -c '…'",
                )

    def _check_pipeline(self) -> None:
        if self.input is None and (self.outputs or self.feed is not None):
            raise UsageError(
                f"{'--output' if self.outputs else '--feed'} needs --input", "name the topic to feed"
            )
        if self.input is None:
            return
        if not self.outputs:
            raise UsageError(
                "--input needs --output", "name the topic that your service writes its results to"
            )
        if self.input in self.written:
            raise UsageError(
                f"{self.input} is the --input, and is also named as a topic that your service writes",
                "an input would pass for its own output, so name another",
            )
        read_template(self.feed)

    @property
    def needs_docker(self) -> str | None:
        """The placeholder in the command that only a lab on Docker can fill."""
        return next((name for name in DOCKER_ONLY if any(name in text for text in self._texts())), None)

    def _texts(self) -> Iterator[str]:
        yield from (text for process in self.processes for text in process.texts())
        yield from (text for way in self.ways for text in way.texts())
        yield from self.verify

    def check_runtime(self, traits: Traits) -> None:
        if not traits.containers and self.needs_docker:
            raise UsageError(f"{self.needs_docker} needs a lab on Docker", "add --runtime docker")


def host_of(url: str) -> str:
    """Raises ValueError for what is no URL. A placeholder for a port or an id stands for digits."""
    return (parse_url(re.sub(r"\{([\w.-]+\.)?(port|id)\}", "1", url)).host or "").strip("[]")


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_service(scenario: Scenario, options: Description | None, racks: Collection[str]) -> None:
    """Refuse a scenario that needs more of a service than was given. `racks` are the cluster's."""
    options, name = options or Description(), scenario.name
    if scenario.needs == "service" and options == Description():
        raise UsageError(f"{name} needs a service", f"give its program: kafkalab chaos {name} -- ./service")
    if scenario.needs == "pipeline" and not options.input:
        raise UsageError(
            f"{name} needs a pipeline",
            f"name its topics and its program: kafkalab chaos {name} --input orders --output invoices -- ./service",
        )
    if scenario.needs == "system" and not options.send:
        raise UsageError(
            f"{name} needs a system file with send, and stored or verify",
            f"see docs/systems.md, and run: kafkalab chaos {name} --system kafkalab.yaml",
        )
    for word in service_words(scenario, racks):
        if not options.processes:
            fix = f"list yours under processes in {options.file}" if options.file else "give yours after --"
            raise UsageError(f'{name} aims at "{word}", so it needs a program', fix)
        numbers = set(options.numbers(word))
        if word == MEMBER and not numbers:
            numbers = {
                n for each in options.processes if each.instances > 1 for n in options.numbers(each.name)
            }
            if not numbers:
                fix = (
                    f"give a consumer instances: 2 in {options.file}" if options.file else "add --instances 2"
                )
                raise UsageError(f"{name} needs two instances of your program", fix)
        if not numbers and word not in ROLES and options.file:
            raise UsageError(
                f'{name} aims at "{word}", and {options.file} has no such process',
                suggest(word, options.targets),
            )
        if not numbers and word not in ROLES:
            raise UsageError(
                f'{name} aims at "{word}", and only {counted(options.instances, "instance")} would run',
                f"add --instances {word.rpartition('-')[2]}",
            )
        hit = [each for each in options.processes if numbers & set(options.numbers(each.name))]
        if all(each.in_container for each in options.processes) or any(each.in_container for each in hit):
            raise UsageError(
                f'{name} aims at "{word}", and a signal to your command would not reach its container',
                "run the service itself, outside a container, or name it as a compose service under --attach",
            )

"""What the user says of their own program and traffic."""

import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass, fields
from math import inf
from pathlib import Path

from kafkalab.errors import UsageError, suggest
from kafkalab.history.events import ClientInfo
from kafkalab.phrases import counted
from kafkalab.runtimes.traits import Traits
from kafkalab.scenario import steps
from kafkalab.scenario.requests import require_no_tap_needed
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.service import service_words
from kafkalab.spec.targets import MAX_INSTANCES, instances_of
from kafkalab.system.ids import id_reader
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
_CONTAINER_CLIENTS = ("docker", "docker-compose", "podman", "nerdctl")
_DOCKER_ONLY = ("{network}", "{container_bootstrap}")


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
    command: tuple[str, ...] = ()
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
    instances: int = 1
    ordered: bool = False
    allow_unchecked: tuple[str, ...] = ()

    def or_none(self) -> "Description | None":
        """None if it names no service. A setting for a service that is not there is refused, and not ignored."""
        piped = self.input is not None or self.outputs or self.feed is not None or self.instances != 1
        if self.command or self.topics or self.groups or self.acked or self.seen or piped:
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

    def recorded(self) -> ClientInfo:
        named = (self.command, self.topics, self.groups, self.id_source, self.guarantee)
        return ClientInfo(
            *named, self.input, self.outputs, self.instances, self.ordered, self.allow_unchecked
        )

    def check(self, scenario: Scenario) -> None:
        for name in (*self.topics, *self.outputs, *([] if self.input is None else [self.input])):
            if not re.fullmatch(r"(?!__|\.\.?$)[\w.-]{1,249}", name, re.ASCII):
                raise UsageError(
                    f"{quote(name)} cannot be a topic of {'your service' if name in self.topics else 'a pipeline'}",
                    "use letters, digits, dots, hyphens and underscores, and give the flag once for each topic",
                    "a name that starts with __ is Kafka's own",
                )
        if "" in self.groups:
            raise UsageError("--group is empty", "give the id of your consumer group")
        if unknown := next((name for name in self.allow_unchecked if name not in CHECKS), None):
            raise UsageError(f"--allow-unchecked cannot be {quote(unknown)}", suggest(unknown, CHECKS))
        self._check_pipeline()
        id_reader("value" if self.id_from is None else self.id_from)
        if self.guarantee not in GUARANTEES:
            raise UsageError(f'--guarantee cannot be "{self.guarantee}"', suggest(self.guarantee, GUARANTEES))
        if not 0 < self.recover_within < inf:
            raise UsageError(f"recover_within cannot be {self.recover_within}", "give seconds, like 90")
        if self.command and not shutil.which(self.command[0]):
            raise UsageError(
                f'cannot run "{self.command[0]}": there is no such program, or it is not executable',
                "the command runs with no shell: for pipes and variables, use -- sh -c '…'",
            )
        if not self.command and not self.written:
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

    def _check_pipeline(self) -> None:
        if not 1 <= self.instances <= MAX_INSTANCES:
            raise UsageError(f"--instances cannot be {self.instances}", f"give 1 to {MAX_INSTANCES}")
        if self.instances > 1 and not self.command:
            raise UsageError("--instances needs a program to start", "give it after --")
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
        return next((name for name in _DOCKER_ONLY if any(name in word for word in self.command)), None)

    @property
    def in_container(self) -> bool:
        return bool(self.needs_docker or (self.command and Path(self.command[0]).stem in _CONTAINER_CLIENTS))

    def check_runtime(self, traits: Traits) -> None:
        if not traits.containers and self.needs_docker:
            raise UsageError(f"{self.needs_docker} needs a lab on Docker", "add --runtime docker")


def require_service(scenario: Scenario, options: Description | None, racks: Collection[str]) -> None:
    """Refuse a scenario that needs more of a service than was given. `racks` are the cluster's."""
    options, name = options or Description(), scenario.name
    if scenario.needs == "pipeline" and not options.input:
        raise UsageError(
            f"{name} needs a pipeline",
            f"name its topics and its program: kafkalab chaos {name} --input orders --output invoices -- ./service",
        )
    for word in service_words(scenario, racks):
        if not options.command:
            raise UsageError(f'{name} aims at "{word}", so it needs a program', "give yours after --")
        if (highest := max(instances_of(word, 1) or [1])) > options.instances:
            raise UsageError(
                f'{name} aims at "{word}", and only {counted(options.instances, "instance")} would run',
                f"add --instances {highest}",
            )
        if options.in_container:
            raise UsageError(
                f'{name} aims at "{word}", and a signal to your command would not reach its container',
                "run the service itself, outside a container",
            )

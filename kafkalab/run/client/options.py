"""What the user says of their own program and traffic."""

import shutil
from dataclasses import dataclass
from math import inf
from pathlib import Path

from kafkalab.errors import UsageError, suggest
from kafkalab.run.client.ids import id_reader
from kafkalab.runtimes.traits import Traits
from kafkalab.scenario import steps
from kafkalab.scenario.requests import require_no_tap_needed
from kafkalab.scenario.resolved import Scenario

# Seconds. A client on stock timeouts can need two minutes to leave a frozen broker: see docs/measurements.md.
RECOVER_WITHIN = 180
GUARANTEES = ("at-least-once", "exactly-once")
_DOCKER_ONLY = ("{network}", "{container_bootstrap}")


def alters_topic(scenario: Scenario) -> str | None:
    """Why the scenario cannot be played on a topic of the user's, if a step is the reason."""
    for step in scenario.all_steps():
        if isinstance(step, steps.Elect | steps.Reassign | steps.Configure):
            return f'{scenario.name} has the step "{step.verb}", and kafkalab never alters your topic'
    return None


@dataclass(frozen=True)
class ClientOptions:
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

    def check(self, scenario: Scenario) -> None:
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
        if not self.command and not self.topics:
            raise UsageError(
                "with no program to run, kafkalab needs the name of the topic that your service uses",
                "add --topic NAME, or give the program after --",
            )
        for file in filter(None, (self.acked, self.seen)):
            if file.is_dir() or not file.absolute().parent.is_dir():
                raise UsageError(f"{file} cannot be a file of ids", "name a file in a folder that exists")
        if self.acked and self.seen and self.acked.resolve() == self.seen.resolve():
            raise UsageError(
                "--acked and --seen name the same file", "the producer and the consumer each need their own"
            )
        if not self.tap:
            require_no_tap_needed(scenario, "--no-tap turns it off", "leave out --no-tap")
        if self.topics and (altering := alters_topic(scenario)):
            raise UsageError(
                altering, "choose another scenario, or leave out --topic and write to KAFKALAB_TOPIC"
            )

    @property
    def needs_docker(self) -> str | None:
        """The placeholder in the command that only a lab on Docker can fill."""
        return next((name for name in _DOCKER_ONLY if any(name in word for word in self.command)), None)

    def check_runtime(self, traits: Traits) -> None:
        if not traits.containers and self.needs_docker:
            raise UsageError(f"{self.needs_docker} needs a lab on Docker", "add --runtime docker")

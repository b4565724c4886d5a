"""A schedule as a scenario file, which holds all that is needed to play it again."""

from dataclasses import dataclass, field
from typing import Any

from kafkalab.explore.schedule import Schedule, steps_of
from kafkalab.scenario.dumping import to_data
from kafkalab.scenario.resolved import Amount, ProducerPlan, Scenario
from kafkalab.spec.options import ClusterOptions
from kafkalab.yaml_input import to_yaml


@dataclass(frozen=True)
class Pins:
    """What every scenario of one search pins. With `exactly_once`, none of the lab's records may be duplicated."""

    cluster: ClusterOptions = field(default_factory=ClusterOptions)
    producer: ProducerPlan = field(default_factory=ProducerPlan)
    exactly_once: bool = False


def scenario_text(schedule: Schedule, pins: Pins, about: str, check: str | None = None) -> str:
    """`check` is the one that is known to fail. Unless it is about skips, the run need not wait for the lab's group."""
    outcome: dict[str, Amount] = {"duplicated": "none"} if pins.exactly_once else {}
    if check not in (None, "skipped"):
        outcome["skipped"] = "any"
    # A file cannot hold the nodes of a compose file, so there the command gives the whole cluster.
    cluster = ClusterOptions() if pins.cluster.nodes else pins.cluster
    head: dict[str, Any] = to_data(
        Scenario(
            "", None, about, (), cluster, producer=pins.producer, outcome=outcome, wait_for_service=False
        )
    )
    return to_yaml({**head, "steps": [step for step, _ in steps_of(schedule)]})

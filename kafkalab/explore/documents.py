"""A schedule as a scenario file, which holds all that is needed to play it again."""

from dataclasses import dataclass, field, replace
from typing import Any

from kafkalab.explore.schedule import Schedule, faults_of, steps_of
from kafkalab.scenario.dump import to_data
from kafkalab.scenario.resolved import Amount, ProducerPlan, Scenario
from kafkalab.spec.options import ClusterOptions
from kafkalab.yaml_input import to_yaml

# Records a second. At the usual rate, an outage would leave more backlog than a slow consumer can work off.
_RATE_IN_AN_OUTAGE = 10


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
    producer = pins.producer
    if any(fault.family == "outages" for fault in faults_of(schedule)):
        producer = replace(producer, rate=_RATE_IN_AN_OUTAGE)
    head: dict[str, Any] = to_data(
        Scenario("", None, about, (), cluster, producer=producer, outcome=outcome, wait_for_service=False)
    )
    return to_yaml({**head, "steps": [step for step, _ in steps_of(schedule)]})

"""Pins that no flags could satisfy.

What a file leaves open may be filled by flags, so it is tried on the roomiest cluster of each mode
that its pins allow, and refused only when it fits none.
"""

from collections.abc import Iterator
from dataclasses import replace

from kafkalab.errors import Problem, UsageError
from kafkalab.scenario.fit import fit_problems, needs_racks
from kafkalab.scenario.resolved import Scenario
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, counted
from kafkalab.spec.options import MAX_BROKERS, MAX_QUORUM, MODES, ClusterOptions


def pin_problems(scenario: Scenario) -> list[Problem]:
    tried = []
    for mode in [scenario.cluster.mode] if scenario.cluster.mode else MODES:
        tried.append(_in_mode(scenario, mode))
        if not tried[-1]:
            break
    return min(tried, key=len)


def misfit_without_flags(scenario: Scenario) -> str | None:
    """Why the defaults, filled in around the pins, cannot play the scenario; None when they can."""
    try:
        spec = scenario.cluster.spec()
    except UsageError as error:
        return error.message
    problems = fit_problems(scenario, spec, racks_open=needs_racks(scenario) and not spec.racks)
    return next((problem.message for problem in problems), None)


def _in_mode(scenario: Scenario, mode: str) -> list[Problem]:
    pins = scenario.cluster
    in_racks = [name for names in pins.rack.values() for name in names if name.startswith("broker-")]
    brokers = pins.brokers or min(len(set(in_racks)), MAX_BROKERS) or MAX_BROKERS
    voters = min(brokers, MAX_QUORUM) if mode == "kraft-combined" else MAX_QUORUM
    roomiest = replace(pins, mode=mode, brokers=brokers, controllers=pins.controllers or voters)
    problems = list(_conflicts(scenario, roomiest, brokers))
    if problems:
        # The steps can still be held against the nodes.
        roomiest = ClusterOptions(mode="kraft" if mode == "kraft-combined" else mode, brokers=brokers)
        roomiest = replace(roomiest, controllers=pins.controllers or voters)
    if DEFAULT_RF not in roomiest.settings:
        roomiest = replace(roomiest, replication_factor=roomiest.replication_factor or brokers)
    try:
        spec = roomiest.spec()
    except UsageError as error:
        place = scenario.places.of_pin("cluster.rack", "cluster.set", "cluster")
        return [place.problem(error.message, " ".join(error.advice))]
    # An open replication factor may be anything, and no one value suits every step.
    if not (scenario.topic.replication_factor or pins.replication_factor or DEFAULT_RF in pins.settings):
        factor = max(brokers - 1, scenario.topic.min_isr or 1, 2)
        spare = replace(spec, settings={**spec.settings, DEFAULT_RF: str(min(factor, brokers))})
        options = [spec, spare]
    else:
        options = [spec]
    found = (list(fit_problems(scenario, option, racks_open=not spec.racks)) for option in options)
    return problems + min(found, key=len)


def _conflicts(scenario: Scenario, options: ClusterOptions, brokers: int) -> Iterator[Problem]:
    """What `ClusterOptions.spec` refuses one at a time, each at its own place and in the file's words."""
    pin, has = scenario.places.of_pin, f"the cluster has {counted(brokers, 'broker')}"
    factor = options.replication_factor or int(options.settings.get(DEFAULT_RF, 0))
    min_isr = options.min_isr or int(options.settings.get(MIN_ISR, 0))
    if factor > brokers:
        yield pin("cluster.replication_factor", "cluster.set").problem(
            f"the replication factor is {factor}, and {has}", "each replica needs a broker of its own"
        )
    if min_isr > (factor or brokers):
        yield pin("cluster.min_isr", "cluster.set").problem(
            f"min ISR is {min_isr}, and " + (f"the replication factor is {factor}" if factor else has),
            "a partition cannot have more in-sync replicas than replicas",
        )
    version = versions.resolve(options.kafka or versions.LAST_WITH_ZOOKEEPER)
    if options.mode == "zookeeper" and version != versions.LAST_WITH_ZOOKEEPER:
        yield pin("cluster.kafka").problem(
            f"Kafka {version} has no ZooKeeper mode: it was removed in 4.0", "use kafka: 3.9, or mode: kraft"
        )
    if options.mode == "kraft-combined" and (options.controllers or 0) > brokers:
        yield pin("cluster.controllers").problem(
            f"in kraft-combined mode every controller is a broker, and {has}",
            "add brokers, or use mode: kraft",
        )
    if options.racks and options.rack:
        yield pin("cluster.racks").problem("racks and rack both place the nodes", "keep one of the two")
    elif (options.racks or 0) > brokers:
        yield pin("cluster.racks").problem(
            f"there are {options.racks} racks, and {has}", "every rack needs a broker"
        )

"""Pins that no flags could satisfy.

What a file leaves open may be filled by flags, so it is tried on the roomiest cluster of each mode
that its pins allow, and refused only when it fits none.
"""

from collections.abc import Iterator
from dataclasses import replace

from kafkalab.errors import Problem, UsageError
from kafkalab.phrases import counted
from kafkalab.scenario.changes import Remove
from kafkalab.scenario.fit import fit_problems, needs_racks
from kafkalab.scenario.resolved import Scenario
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, OFFSETS_RF, TXN_RF
from kafkalab.spec.flags import MAX_BROKERS, MAX_QUORUM, MODES
from kafkalab.spec.options import ClusterOptions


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
    racked = [name for names in pins.rack.values() for name in names if name.startswith("broker-")]
    highest = max((int(name.removeprefix("broker-")) for name in racked), default=0)
    brokers = pins.brokers or min(highest, MAX_BROKERS) or MAX_BROKERS
    voters = pins.controllers or (min(brokers, MAX_QUORUM) if mode == "kraft-combined" else MAX_QUORUM)
    roomiest = replace(pins, mode=mode, brokers=brokers, controllers=voters)
    problems = list(_conflicts(scenario, roomiest, brokers))
    if problems:
        # The steps can still be held against the nodes.
        voters = min(voters, brokers) if mode == "kraft-combined" else voters
        roomiest = ClusterOptions(mode=mode, brokers=brokers, controllers=voters)
    factor_open = not roomiest.replication_factor and DEFAULT_RF not in roomiest.settings
    try:
        spec = (replace(roomiest, replication_factor=brokers) if factor_open else roomiest).spec()
    except UsageError as error:
        place = scenario.places.of_pin("cluster.rack", "cluster.set", "cluster")
        return [place.problem(error.message, " ".join(error.advice))]
    found = list(fit_problems(scenario, spec, racks_open=not spec.racks))
    if found and factor_open and brokers > 1:
        # `reassign` and `remove` want a broker that holds no replica.
        idle = max(1, sum(isinstance(step, Remove) for step in scenario.all_steps()))
        factors = dict.fromkeys((DEFAULT_RF, OFFSETS_RF, TXN_RF), str(max(1, brokers - idle)))
        spare = replace(spec, settings={**spec.settings, **factors})
        found = min(found, list(fit_problems(scenario, spare, racks_open=not spec.racks)), key=len)
    return problems + found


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

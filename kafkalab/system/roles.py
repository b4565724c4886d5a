"""Which of the user's processes write to Kafka, which read from it, and which do neither."""

from kafkalab.spec.targets import CONSUMERS, DEPENDENCIES, PRODUCERS
from kafkalab.system.description import Description
from kafkalab.system.parts import Process
from kafkalab.system.witnesses.tap import Traffic

_ROLE = {"writes": PRODUCERS, "reads": CONSUMERS, "belongs": CONSUMERS}


class Roles:
    """The tap knows. Without it, a process that another `needs` is a dependency, and the rest do both."""

    def __init__(self, described: Description, traffic: Traffic) -> None:
        self._described, self._traffic = described, traffic

    def of(self, role: str) -> list[Process]:
        return [process for process in self._described.processes if role in self._played(process)]

    def numbers(self, role: str) -> tuple[int, ...]:
        return tuple(number for each in self.of(role) for number in self._described.numbers(each.name))

    def member(self) -> list[int]:
        """One of several instances of a process, or none. One that reads a partition comes first."""
        several = [each for each in self._described.processes if each.instances > 1 and not each.in_container]
        consumers = [each for each in several if CONSUMERS in self._played(each)]
        numbers = [number for each in consumers or several for number in self._described.numbers(each.name)]
        return sorted(numbers, key=lambda number: number in self._traffic.readers.values())[-1:]

    def _played(self, process: Process) -> set[str]:
        described, activities = self._described, list(self._traffic.times)
        if len(described.processes) > 1:
            activities = [each for each in activities if each.instance]
        if not activities:
            return {DEPENDENCIES} if described.is_needed(process) else {PRODUCERS, CONSUMERS}
        own = (None, *described.numbers(process.name))
        return {_ROLE[each.doing] for each in activities if each.instance in own} or {DEPENDENCIES}

"""Where a scenario's steps aim at the user's program."""

from collections.abc import Collection, Iterator

from kafkalab.scenario.mentions import Moment, mentions, moments
from kafkalab.scenario.resolved import Scenario
from kafkalab.spec.targets import is_service_word


def means_service(scenario: Scenario, moment: Moment, word: str) -> bool:
    """Whether the word stands for the user's processes, itself or as a name that was given to some."""
    return any(_is_instance(scenario, root) for pick in moment.picks((word,)) for root in pick.words)


def service_words(scenario: Scenario, racks: Collection[str] = ()) -> Iterator[str]:
    """The words for instances that its steps use. `racks` are those that flags have added."""
    for moment in moments(scenario.steps):
        for word in (word for mention in mentions(moment.step) for word in mention.words):
            if word not in moment.names and word not in racks and _is_instance(scenario, word):
                yield word


def _is_instance(scenario: Scenario, word: str) -> bool:
    taken = word in scenario.services or word in scenario.cluster.rack
    return not taken and (is_service_word(word) or word in scenario.processes)

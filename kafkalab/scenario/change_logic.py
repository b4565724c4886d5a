"""Mistakes around the steps that change the cluster, whatever cluster that is. Only certain ones are told."""

from collections.abc import Iterator, Sequence

from kafkalab.errors import Problem
from kafkalab.faults.base import Fault, LinkFault
from kafkalab.scenario import steps
from kafkalab.scenario.changes import AddController, Change, Remove
from kafkalab.scenario.mentions import Moment, Pick, Unread, mentions
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.service import means_service
from kafkalab.yaml_input import quote

_Held = list[tuple[Fault, Pick]]


def change_problems(scenario: Scenario, played: Sequence[Moment]) -> Iterator[Problem]:
    held: _Held = []
    removed: set[Pick] = set()
    for moment in played:
        step, place = moment.step, scenario.places.in_step
        yield from _uses_a_removed_node(scenario, moment, removed)
        if isinstance(step, Change) and moment.repeated:
            yield place(step, step.verb).problem(
                f"{step.verb} cannot be repeated by an each",
                "write it outside the each, once for each change",
            )
        elif isinstance(step, Change) and held:
            fault = held[0][0]
            yield place(step, step.verb).problem(
                f'{step.verb} needs a cluster with no fault, and an earlier "{fault.verb}" still holds',
                "mend it in a step before this one",
            )
        if isinstance(step, Remove):
            removed |= moment.acted_on
        elif isinstance(step, steps.AddBroker | AddController):  # it may get a removed node's name
            removed = {pick for pick in removed if pick.moment}
        elif isinstance(step, Unread):
            held = []
        elif isinstance(step, Fault):
            held = _held_after(scenario, moment, step, held)


def _held_after(scenario: Scenario, moment: Moment, step: Fault, held: _Held) -> _Held:
    picks = moment.picks(tuple(word for word in step.target if not means_service(scenario, moment, word)))
    for part in step.parts():
        held = [(fault, pick) for fault, pick in held if not _may_end(part, moment, fault, pick)]
        if part.ended_by and not step.optional:
            held += [(part, pick) for pick in picks]
    return held


def _may_end(part: Fault, moment: Moment, fault: Fault, pick: Pick) -> bool:
    if isinstance(fault, LinkFault):  # healing either end mends it
        return part.verb in fault.ended_by
    # A paused node can be killed and started.
    return part.verb in (*fault.ended_by, "start") and any(map(pick.may_share_a_node, moment.acted_on))


def _uses_a_removed_node(scenario: Scenario, moment: Moment, removed: set[Pick]) -> Iterator[Problem]:
    """By a name that the scenario gave it. Whether the cluster has a node's own name is for `fit.py` to say."""
    for mention in mentions(moment.step):
        for word in () if mention.path[0] == "expect" else mention.words:
            if removed.intersection(moment.names.get(word, ())):
                yield scenario.places.in_step(moment.step, *mention.path, word=word).problem(
                    f"{quote(word)} stands for a node that has been removed",
                    "only an expectation can name it, like retired",
                )

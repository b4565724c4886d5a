"""Every mention of a target in a scenario, with the names that are in force there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from kafkalab.faults.base import Fault
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.forms.targets import Mention
from kafkalab.scenario import steps
from kafkalab.scenario.changes import AddController, Remove
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.steps import Step
from kafkalab.spec import targets


@dataclass(frozen=True)
class Pick:
    """Nodes picked from `words` at some moment. Equal picks are the same nodes in every run."""

    words: tuple[str, ...]
    many: bool
    moment: int = 0
    label: str = ""

    def may_share_a_node(self, other: "Pick") -> bool:
        if self == other:
            return True
        if self.label and other.label and self.moment == other.moment:
            return self.many or other.many  # one `name` step picks distinct nodes
        if all(map(targets.is_node_name, self.words + other.words)):
            return not set(self.words).isdisjoint(other.words)
        return True


Names = Mapping[str, tuple[Pick, ...]]


class Unread(Step):
    """Stands in for a step with a mistake, which might have done anything and given these names."""

    verb = "unread"
    names: tuple[str, ...] = ()
    expects: bool = False


@dataclass(frozen=True)
class Moment:
    step: Step
    number: int
    names: Names
    repeated: bool

    @cached_property
    def acted_on(self) -> frozenset[Pick]:
        return frozenset(self.picks(self.step.target) if isinstance(self.step, steps.NodeAction) else ())

    def picks(self, words: tuple[str, ...], label: str = "") -> tuple[Pick, ...]:
        found: list[Pick] = []
        for word in words:
            if word in self.names:
                found += self.names[word]
            elif targets.is_node_name(word):
                found.append(Pick((word,), many=False))
            elif word in targets.ONE_NODE:
                found.append(Pick((word,), False, self.number, label))
            else:
                moves = word in (targets.FOLLOWERS, targets.LEADER_RACK, targets.TRANSACTION_COORDINATOR)
                found.append(Pick((word,), True, self.number if moves else 0))
        return tuple(dict.fromkeys(found))


def moments(scenario_steps: tuple[Step, ...]) -> Iterator[Moment]:
    """The steps in order, an `each` being gone through once. Names given inside it end with it."""
    numbers = count(1)

    def walk(level: tuple[Step, ...], names: Names, repeated: bool) -> Iterator[Moment]:
        for step in level:
            moment = Moment(step, next(numbers), names, repeated)
            yield moment
            given = _given(moment)
            if isinstance(step, steps.Each):
                yield from walk(step.steps, {**names, **given}, True)
            elif given:
                names = {**names, **given}

    return walk(scenario_steps, {}, False)


def _given(moment: Moment) -> Names:
    step = moment.step
    if isinstance(step, Unread):
        return {name: (Pick((), False, moment.number),) for name in step.names}
    if isinstance(step, steps.Name):
        return {name: moment.picks(target, name) for name, target in step.names.items()}
    if not isinstance(step, steps.Action) or step.as_ is None:
        return {}
    if isinstance(step, steps.Each):
        words = tuple(dict.fromkeys(word for pick in moment.picks(step.target) for word in pick.words))
        return {step.as_: (Pick(words, targets.RACKS in words, moment.number),)}
    if isinstance(step, steps.NodeAction):
        return {step.as_: moment.picks(step.target)}
    group = targets.QUORUM if isinstance(step, AddController) else targets.BROKERS
    return {step.as_: (Pick((group,), False, moment.number),)}


def names_given(step: Step) -> list[str]:
    if isinstance(step, steps.Name | Unread):
        return list(step.names)
    return [step.as_] if isinstance(step, steps.Action) and step.as_ else []


def is_later_word(scenario: Scenario, word: str) -> bool:
    """Whether it is one of `LATER_WORDS`, and nothing in the scenario has it as a name."""
    if word not in targets.LATER_WORDS or word in scenario.services or word in scenario.cluster.rack:
        return False
    return not any(word in names_given(step) for step in scenario.all_steps())


def mentions(step: Step) -> Iterator[Mention]:
    own = (step.verb,)
    match step:
        case Fault() | Disturbance():
            yield from step.mentions()
        case steps.Handover():
            yield Mention(own, step.target, service=True)
        case steps.Each():
            yield Mention(own, step.target, special=(targets.RACKS,), service=True)
        case steps.Name():
            yield from (Mention((*own, name), target) for name, target in step.names.items())
        case Remove():
            yield Mention(own, step.target, one=True)
        case steps.Reassign():
            yield Mention((*own, "from"), step.from_, one=True, needs="broker")
            yield Mention((*own, "to"), step.to, one=True, needs="broker")
        case steps.WriteRecords() if step.via:
            yield Mention(("via",), step.via, one=True, needs="broker")
        case steps.Expect():
            for each in step.expect:
                yield from (replace(m, path=(*own, each.name, *m.path)) for m in each.mentions() if m.words)
            if step.seen_by:
                yield Mention(("seen_by",), step.seen_by, one=True, needs="broker")

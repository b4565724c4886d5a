"""The schedules of one seed. Most are a pattern, with random faults of a few other kinds around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice

from kafkalab.explore.draws import draw_fault
from kafkalab.explore.kinds import FAMILY, Scope
from kafkalab.explore.patterns import Patterns, Timed
from kafkalab.explore.schedule import Begin, End, Fault, Move, Schedule, Wait, playable, tidied
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.faults.drawing import Draws, Lengths
from kafkalab.spec import targets as words
from kafkalab.spec.timers import Deadlines

_KINDS_A_RUN = 3
_PLACINGS = 6
# An outage takes as long as three other runs, and a disturbance can too. So they are rare.
_BETWEEN_DISTURBANCES, _BEFORE_FIRST_OUTAGE = 3, 6


def schedules(seed: int, scope: Scope) -> Iterator[Schedule]:
    """Without end."""
    long = [kind for kind in scope.kinds if FAMILY[kind] == "outages"]
    alone = [kind for kind in scope.kinds if kind in DISTURBANCES]
    short = [kind for kind in scope.kinds if kind not in (*long, *alone)]
    mixed = _mixed(short, scope, Draws(seed)) if short else ()
    outages = _outages(long, scope, Draws(seed)) if long else ()
    disturbances = _disturbances(alone, scope, seed)
    yield from islice(mixed, _BEFORE_FIRST_OUTAGE)
    while True:
        yield from islice(outages, 1)
        for _ in range(3):
            yield from islice(disturbances, 1)
            yield from islice(mixed, _BETWEEN_DISTURBANCES)


def commonest(seed: int, scope: Scope) -> list[Schedule]:
    """The patterns that every seed begins with, each with no other fault."""
    lengths = Lengths(Deadlines.of(scope.spec))
    return [
        _in_order(timed, lengths) for pattern in Patterns(scope, Draws(seed)).first if (timed := pattern())
    ]


def _outages(kinds: Sequence[str], scope: Scope, draws: Draws) -> Iterator[Schedule]:
    """Each is played alone, since a fault that restarts the service would hide that it had given up."""
    length = Lengths(Deadlines.of(scope.spec)).outage
    first = [words.BROKERS, *([words.DEPENDENCIES] if scope.processes else [])]
    for target in chain(first, draws.in_turn((words.COORDINATOR, words.LEADER, *first))):
        for kind in kinds:
            yield Begin(Fault(kind, (target,))), Wait(length)


def _disturbances(kinds: Sequence[str], scope: Scope, seed: int) -> Iterator[Schedule]:
    """No fault holds meanwhile, since each needs a cluster that is well.

    A rebalance is skipped for a service that is in no group. So a failover follows it, and the run proves something.
    """
    patterns, lengths = Patterns(scope, Draws(seed)), Lengths(Deadlines.of(scope.spec))
    draws = Draws(seed)
    for kind in draws.in_turn(kinds):
        after = patterns.lost_coordinator() if FAMILY[kind] == "groups" else []
        yield Begin(draw_fault(kind, scope, draws)), *_in_order(after, lengths)


def _mixed(all_kinds: Sequence[str], scope: Scope, draws: Draws) -> Iterator[Schedule]:
    """Kinds are taken in turn, so each run has its own few, and the first runs cover them all."""
    lengths, turns = Lengths(Deadlines.of(scope.spec)), draws.in_turn(all_kinds)
    owed: list[str] = []
    for pattern, undisturbed in _patterns(scope, draws):
        due = [*owed, *(next(turns) for _ in range(_KINDS_A_RUN - len(owed)))]
        kinds = due if pattern else [*due, *(draws.one_of(due) for _ in range(2))]
        earliest = max((each.ends or 0 for each in pattern), default=0) if undisturbed else 0
        timed, owed = list(pattern), []
        for position, kind in enumerate(kinds):
            if placed := _placed(kind, timed, earliest, scope, draws, lengths):
                timed.append(placed)
            elif position < len(due) and len(owed) < _KINDS_A_RUN - 1:
                owed.append(kind)
        yield _in_order(timed, lengths)


def _patterns(scope: Scope, draws: Draws) -> Iterator[tuple[list[Timed], bool]]:
    """In rounds. In every other round a pattern is over before other faults begin, since they can hide its effect."""
    patterns = Patterns(scope, draws)
    others = draws.in_turn(patterns.others)
    for number in count():
        undisturbed = number % 2 == 0
        for pattern in [*draws.shuffled(patterns.first), next(others), next(others)]:
            if timed := pattern():
                yield timed, undisturbed
        for _ in range(1 if number == 0 else 3):
            yield [], False


def _placed(
    kind: str, timed: Sequence[Timed], earliest: float, scope: Scope, draws: Draws, lengths: Lengths
) -> Timed | None:
    """It begins with another fault or a moment later, so that faults overlap and a run stays short."""
    moments = [earliest, *(each.begins for each in timed if each.begins >= earliest)]
    for attempt in range(_PLACINGS):
        fault = draw_fault(kind, scope, draws)
        if attempt == _PLACINGS // 2:
            moments = [max((each.ends or 0 for each in timed), default=0) + lengths.brief]
        begins = draws.one_of(moments) + draws.one_of((0, lengths.brief, lengths.within_session))
        placed = Timed(fault, begins, begins + draws.one_of(lengths.all) if fault.lasts else begins)
        for each in (placed, replace(placed, ends=None))[: 1 + fault.ends_with_the_run]:
            if playable(_in_order([*timed, each], lengths), scope.spec):
                return each
    return None


def _in_order(timed: Sequence[Timed], lengths: Lengths) -> Schedule:
    """Of the moves at one moment, a pattern's come first. Among them a fault begins before another ends."""
    moves: list[tuple[float, Move]] = []
    for of_pattern in (True, False):
        group = [each for each in timed if each.fault.of_pattern == of_pattern]
        moves += [(each.begins, Begin(each.fault)) for each in group]
        moves += [
            (each.ends, End(each.fault)) for each in group if each.ends is not None and each.fault.lasts
        ]
    ordered: list[Move] = []
    now = 0.0
    for moment, move in sorted(moves, key=lambda pair: pair[0]):
        ordered += [Wait(moment - now), move] if moment > now else [move]
        now = moment
    last = max((each.begins + lengths.brief for each in timed if each.ends is None), default=0)
    return tidied([*ordered, Wait(last - now)] if last > now else ordered)

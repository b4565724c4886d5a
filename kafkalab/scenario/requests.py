"""What a scenario's steps ask of the tap, and the mistakes that show only between such steps."""

from collections.abc import Iterator, Sequence

from kafkalab.errors import Problem, UsageError, suggest
from kafkalab.faults.requests.base import RequestStep
from kafkalab.faults.requests.hold import Hold
from kafkalab.faults.requests.release import Release
from kafkalab.forms.step import Step, Waiting
from kafkalab.scenario.describing import describe
from kafkalab.scenario.mentions import Unread
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.steps import Each
from kafkalab.yaml_input import quote


def tap_steps(scenario: Scenario) -> list[Waiting]:
    return [step for step in scenario.all_steps() if isinstance(step, Waiting) and step.awaited]


def require_no_tap_needed(scenario: Scenario, reason: str, fix: str) -> None:
    for step in tap_steps(scenario):
        if not step.optional:
            raise UsageError(
                f'the step "{describe(step)}" of {scenario.name} needs the tap, and {reason}',
                f"{fix}, or give the step optional: true",
            )


def request_problems(scenario: Scenario) -> Iterator[Problem]:
    for level in (scenario.steps, *(step.steps for step in scenario.all_steps() if isinstance(step, Each))):
        yield from _overlaps(scenario, level)
        yield from _releases(scenario, level)


def _overlaps(scenario: Scenario, level: Sequence[Step]) -> Iterator[Problem]:
    for above, step in zip((None, *level), level, strict=False):
        if isinstance(step, RequestStep) and step.overlap and (above is None or isinstance(above, Each)):
            yield scenario.places.in_step(step, "overlap").problem(
                "overlap needs a single step right above this one",
                "put the step that provokes the request there",
            )


def _releases(scenario: Scenario, level: Sequence[Step]) -> Iterator[Problem]:
    """A hold and its release are in one list of steps, so that each round of an `each` has its own."""
    held: list[str] = []
    released: set[str] = set()
    for step in level:
        if isinstance(step, Unread):
            held += step.names
        elif isinstance(step, Hold) and step.as_ in held:
            yield scenario.places.in_step(step, "as").problem(
                f"a request is already held as {quote(step.as_ or '')}",
                "release it first, or give another name",
            )
        elif isinstance(step, Hold) and step.as_:
            held.append(step.as_)
        elif isinstance(step, Release) and step.held in held:
            held.remove(step.held)
            released.add(step.held)
        elif isinstance(step, Release):
            if step.held in released:
                fix = "an earlier step has released it"
            elif is_held(scenario, step.held):
                fix = "its hold must come earlier, in the same list of steps"
            else:
                fix = suggest(step.held, held) if held else f"add as: {step.held} to an earlier hold"
            yield scenario.places.in_step(step, "release").problem(
                f"no request is held as {quote(step.held)} here", fix
            )


def is_held(scenario: Scenario, name: str) -> bool:
    return any(isinstance(step, Hold) and step.as_ == name for step in scenario.all_steps())

"""The steps of a scenario: one model per action, and the expectation."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Target = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)


class Step(Model):
    verb: ClassVar[str]
    why: str | None = None
    only: tuple[str, ...] = ()
    partition: int | None = None  # None leaves the choice to the run


class Action(Step):
    as_: str | None = Field(None, alias="as")


class NodeAction(Action):
    target: Target


class Stop(NodeAction):
    verb = "stop"


class Kill(NodeAction):
    verb = "kill"


class StartNodes(NodeAction):
    verb = "start"


class Restart(NodeAction):
    verb = "restart"


class Pause(NodeAction):
    verb = "pause"


class Resume(NodeAction):
    verb = "resume"


class Cut(NodeAction):
    verb = "cut"
    from_: Target = Field(("cluster",), alias="from")


class Throttle(NodeAction):
    verb = "throttle"
    to: int  # bytes a second


class Mute(NodeAction):
    verb = "mute"


class Heal(NodeAction):
    verb = "heal"


class Wipe(NodeAction):
    verb = "wipe"


class LoseTail(NodeAction):
    verb = "lose_tail"
    keep: float  # a fraction: 0.2 for 20%


class Each(NodeAction):
    verb = "each"
    steps: tuple[Step, ...]


class Name(Step):
    verb = "name"
    names: dict[str, Target]


class Elect(Action):
    verb = "elect"
    kind: Literal["preferred", "unclean"]


class AddBroker(Action):
    verb = "add_broker"


class Reassign(Action):
    verb = "reassign"
    from_: Target
    to: Target


class Configure(Action):
    verb = "configure"
    config: dict[str, str]  # topic settings under Kafka's names


class WriteRecords(Action):
    verb = "write"
    count: int
    via: Target | None = None


class Wait(Step):
    verb = "wait"
    seconds: float


class Who(Model):
    """`leader` or `controller`: exactly one of the three is set."""

    is_: Target | None = None
    not_: Target | None = None
    none: bool = False


class ReplicaSet(Model):
    """`isr`, `elr` or `replicas`. Whatever is set must hold."""

    all: bool = False
    count: int | None = None
    exactly: Target | None = None
    with_: Target = ()
    without: Target = ()


class Expectation(Model):
    leader: Who | None = None
    controller: Who | None = None
    isr: ReplicaSet | None = None
    elr: ReplicaSet | None = None
    replicas: ReplicaSet | None = None
    writes: str | None = None  # accepted, stalled, blocked, or an error name like NOT_ENOUGH_REPLICAS
    reads: Literal["advancing", "frozen"] | None = None
    commits: Literal["accepted", "stalled"] | None = None
    lagging: Target | None = None


class Expect(Step):
    verb = "expect"
    expect: Expectation
    within: float | None = None  # seconds
    for_: float | None = None  # seconds
    seen_by: Target | None = None

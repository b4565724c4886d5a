"""The steps of a scenario. Each declares its fields and how it is written."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, get_args

from kafkalab.errors import Problem
from kafkalab.expectations.expectation import Expectation
from kafkalab.expectations.kinds import EXPECTATIONS, KEYS
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.faults.kinds import FAULTS
from kafkalab.faults.requests.kinds import AT_REQUESTS
from kafkalab.forms.settings import CLUSTER_CHANGES, TOPIC_CHANGES, as_text
from kafkalab.forms.step import Action as Action
from kafkalab.forms.step import Flaw, Placed, Syntax
from kafkalab.forms.step import NodeAction as NodeAction
from kafkalab.forms.step import Step as Step
from kafkalab.forms.targets import NAMES, TARGET, Target
from kafkalab.forms.units import DURATION
from kafkalab.forms.values import Form, Key, Keys, choice, meanings, text_of, whole, wrong_kind
from kafkalab.scenario.changes import CHANGES, one_node
from kafkalab.scenario.step_lists import step_list
from kafkalab.yaml_input import Value

MAX_WRITES = 100_000
_TOPIC_NAME = "^[A-Za-z0-9._-]{1,249}$"

# `each` holds steps and is one, so the kinds are looked up only when a list is read.
STEPS = step_list(lambda: KINDS)


class Expect(Step):
    """Waits until all its keys hold at the same time. The default of `within` is worked out from the
    cluster's timeouts. If the keys stop holding during `for`, the step fails at once. Use `seen_by` to show
    that a broker which is cut off has an outdated view.
    """

    verb = "expect"
    syntax = Syntax(
        "what must hold, like {isr: all, writes: accepted}",
        EXPECTATIONS,
        "expect",
        {
            "within": Key(DURATION, "how long it may take to come true, like 30s"),
            "for": Key(DURATION, "how long it must then keep holding, like 3s"),
            "seen_by": Key(TARGET, "the one broker whose own view counts"),
        },
        inside=tuple(KEYS.keys),
        elsewhere=("assert",),
    )
    expect: tuple[Expectation, ...]
    within: float | None = None  # seconds
    for_: float | None = None  # seconds
    seen_by: Target | None = None


class Elect(Action):
    """Asks for a leader election. `preferred` picks the first replica, and `unclean` may pick one that is out
    of sync.
    """

    verb = "elect"
    syntax = Syntax("preferred or unclean", choice("an election", "preferred", "unclean"), "kind")
    kind: Literal["preferred", "unclean"]


class AddBroker(Action):
    """The new broker is numbered after the last."""

    verb = "add_broker"
    syntax = one_node("broker")


_MOVE = Keys(
    "reassign",
    {
        "from": Key(TARGET, "the broker that gives up its replica", required=True),
        "to": Key(TARGET, "the broker that takes it", required=True),
    },
)


def _move(value: Value, problems: list[Problem]) -> dict[str, Any] | None:
    found = meanings(_MOVE.read(value, problems))
    return found if found.keys() == _MOVE.keys.keys() else None


class Reassign(Action):
    """Moves a replica from one broker to another."""

    verb = "reassign"
    syntax = Syntax(
        "the move, like {from: old, to: new}",
        Form(_move, _MOVE.schema, _MOVE.write),
        None,
        inside=tuple(_MOVE.keys),
    )
    from_: Target
    to: Target


def _topic(value: Value, problems: list[Problem]) -> str:
    fix = "write it like __consumer_offsets"
    if not re.fullmatch(_TOPIC_NAME, name := text_of(value, "a topic's name", fix)):
        raise wrong_kind(value, "a topic's name", fix)
    return name


class Configure(Action):
    """Takes `min_isr`, or any topic setting under Kafka's name. The value `default` takes a setting back to
    the cluster's. With `topic: __consumer_offsets`, it changes that topic.
    """

    verb = "configure"
    syntax = Syntax(
        "the topic settings to change, like {min_isr: 1}",
        as_text(TOPIC_CHANGES, "this changes nothing"),
        "config",
        {
            "topic": Key(
                Form(_topic, {"type": "string", "pattern": _TOPIC_NAME}), "another topic than the run's own"
            )
        },
    )
    config: dict[str, str]  # topic settings under Kafka's names
    topic: str | None = None


class ConfigureCluster(Action):
    """The brokers keep running. The value `default` takes a setting back.

    The run's topic has a min ISR of its own. For it to follow the cluster's default, begin with `configure:
    {min_isr: default}`.
    """

    verb = "configure_cluster"
    syntax = Syntax(
        "the defaults to change on all brokers, like {min_isr: 2}",
        as_text(CLUSTER_CHANGES, "this changes nothing"),
        "config",
    )
    config: dict[str, str]  # broker settings under Kafka's names


class WriteRecords(Action):
    """Makes one attempt for each record, and waits for the outcomes."""

    verb = "write"
    syntax = Syntax(
        "how many records to write",
        whole(1, MAX_WRITES),
        "count",
        {"via": Key(TARGET, "the broker to send to, whatever the metadata says")},
        elsewhere=("produce",),
    )
    count: int
    via: Target | None = None


TransactionOrder = Literal["begin", "commit", "abort", "fence"]


class Transact(Placed):
    """`begin` writes the first half of a transaction, and stays paused in it. `commit` and `abort` write the
    second half, end the transaction, and go back to the routine. `fence` stays paused, while a successor
    starts with the same transactional id.

    The step fails if the producer gets an error. With `gets: fenced`, it fails unless the producer is fenced.
    A transaction that is still open when the steps end is aborted.
    """

    verb = "transaction"
    syntax = Syntax(
        "what the lab's transactional producer does: begin, commit, abort or fence",
        choice("a transaction step", *get_args(TransactionOrder)),
        "order",
        {"gets": Key(choice("gets", "fenced"), "fenced, if the producer must be told that it was replaced")},
    )
    order: TransactionOrder
    gets: Literal["fenced"] | None = None

    def flaws(self) -> Iterator[Flaw]:
        yield from super().flaws()
        if self.gets and self.order not in ("commit", "abort"):
            yield Flaw(
                "gets", '"gets" is for a commit or an abort', "move it to the step that ends the transaction"
            )


class Each(NodeAction):
    """Plays its steps once for each node. With `racks`, the name in `as` stands for a whole rack. A name that
    is given by an `each`, or inside one, lasts only until that `each` ends.

    `each: service` goes through the instances of your program. `each: consumers` goes through whole
    processes, and does nothing if there is none.
    """

    verb = "each"
    syntax = Syntax(
        "the nodes to go through one at a time, or racks",
        beside={"steps": Key(STEPS, "the steps of one round", required=True)},
    )
    # No request could wait for all of its rounds.
    shared: ClassVar[Mapping[str, Key]] = {"as": Action.shared["as"], **Step.shared}
    steps: tuple[Step, ...]


class Name(Step):
    """It touches no node. Each name gets a different one."""

    verb = "name"
    syntax = Syntax("names for distinct nodes, like {old: leader}", NAMES, "names")
    names: dict[str, Target]


class Wait(Step):
    """To wait for a state, use `expect`."""

    verb = "wait"
    syntax = Syntax("the time to let pass, like 2s", DURATION, "seconds", elsewhere=("sleep",))
    seconds: float


class Handover(Step):
    """If no other instance takes over within `--recover-within`, the run has no verdict. For a paused
    instance, whose session may be very long, the step is only skipped.
    """

    verb = "handover"
    syntax = Syntax("the instances that are down or paused, to wait until others read their partitions")
    target: Target


# In the order in which an error lists them.
KINDS: tuple[type[Step], ...] = (
    Expect,
    *FAULTS.values(),
    *AT_REQUESTS,
    *DISTURBANCES.values(),
    *(Elect, AddBroker, Reassign, Configure, ConfigureCluster, WriteRecords, Transact),
    *CHANGES,
    *(Each, Name, Wait, Handover),
)

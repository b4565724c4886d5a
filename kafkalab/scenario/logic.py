"""Mistakes that show in one variant whatever cluster it runs on."""

from collections.abc import Iterator

from kafkalab.errors import Problem
from kafkalab.faults.base import DiskFault, Fault, LinkFault, ProcessFault
from kafkalab.faults.cut import NO_WAY_TO_CLIENTS, Cut
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.fail_disk import FailDisk
from kafkalab.forms.targets import Mention
from kafkalab.forms.values import nearest
from kafkalab.phrases import counted
from kafkalab.scenario import steps
from kafkalab.scenario.change_logic import change_problems
from kafkalab.scenario.mentions import Moment, Pick, Unread, is_later_word, mentions, moments, names_given
from kafkalab.scenario.requests import is_held, request_problems
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.service import means_service
from kafkalab.scenario.transactions import transaction_problems
from kafkalab.spec import targets
from kafkalab.yaml_input import quote


def logic_problems(scenario: Scenario) -> Iterator[Problem]:
    yield from _blocks(scenario)
    yield from request_problems(scenario)
    yield from transaction_problems(scenario)
    played = list(moments(scenario.steps))
    yield from change_problems(scenario, played)
    for index, moment in enumerate(played):
        faulty = [
            problem for mention in mentions(moment.step) for problem in _words(scenario, moment, mention)
        ]
        yield from faulty or down_node_problems(scenario, moment, played[:index])
        yield from _step(scenario, moment)
    if not any(isinstance(m.step, steps.Expect) or getattr(m.step, "expects", False) for m in played):
        yield scenario.places.top.problem(
            "no step expects anything, so a run would prove nothing",
            "add a step like - expect: {isr: all, writes: accepted}",
        )


def is_rack(scenario: Scenario, word: str) -> bool:
    """Flags can add racks that the file does not name, so the prefix is what tells those from a slip."""
    return word.startswith(targets.RACK_PREFIX) or word in scenario.cluster.rack


def _blocks(scenario: Scenario) -> Iterator[Problem]:
    topic, producer, pin = scenario.topic, scenario.producer, scenario.places.of_pin
    if producer.idempotence and producer.acks_in_force != "all":
        yield pin("producer.idempotence").problem(
            f"idempotence needs acks all, and acks is {producer.acks}", "turn it off, or use acks: all"
        )
    if topic.replicas and topic.replication_factor != len(topic.replicas):
        yield pin("topic.replicas").problem(
            f"this lists {counted(len(topic.replicas), 'replica')}, "
            f"and the replication factor is {topic.replication_factor}",
            "make them agree, or leave out replication_factor",
        )


def _words(scenario: Scenario, moment: Moment, mention: Mention) -> Iterator[Problem]:
    sound = True
    for word in mention.words:
        if complaint := _complaint(scenario, moment, mention, word):
            sound = False
            yield scenario.places.in_step(moment.step, *mention.path, word=word).problem(*complaint)
    picks = moment.picks(mention.words)
    if sound and mention.one and (len(mention.words) > 1 or len(picks) > 1 or _is_group(scenario, picks[0])):
        found = (
            "this list has several" if len(mention.words) > 1 else f"{quote(mention.words[0])} can be several"
        )
        yield scenario.places.in_step(moment.step, *mention.path).problem(
            f"{mention.path[-1]} takes one node, and {found}", "name one, like broker-2 or follower"
        )


def _is_group(scenario: Scenario, pick: Pick) -> bool:
    """A name that was given to an unknown word is no group: that word has its own error."""
    return pick.many and any(word in targets.RESERVED or is_rack(scenario, word) for word in pick.words)


def _complaint(scenario: Scenario, moment: Moment, mention: Mention, word: str) -> tuple[str, str] | None:
    if word in mention.special:
        if word in (targets.ALL, targets.RACKS) and len(mention.words) > 1:
            return f'"{word}" cannot be part of a list', "give it alone"
        return None
    if word in targets.SPECIAL:
        return f'"{word}" is only for {targets.SPECIAL[word]}', "name the nodes, like brokers or quorum"
    if means_service(scenario, moment, word):
        if mention.service:
            return None
        return (
            f"{quote(word)} is your program, and {mention.path[0]} is for Kafka's nodes",
            "a program takes kill, stop, start, restart, pause and resume",
        )
    is_node = targets.is_node_name(word) or word in scenario.services
    if is_node or word in moment.names or word in targets.WORDS or is_rack(scenario, word):
        return None
    if is_later_word(scenario, word):
        return None
    if any(word in names_given(step) for step in scenario.all_steps()):
        fix = "give it before this step; a name given in an each ends with it"
        return f"the name {quote(word)} is not in force here", fix
    if is_held(scenario, word):
        return (
            f"{quote(word)} names a held request, and this takes nodes",
            f"to deliver it, write release: {word}",
        )
    digits = "".join(filter(str.isdecimal, word)).lstrip("0")[:4]
    nodes = [f"{role}-{digits}" for role in ("broker", "controller", "zookeeper") if digits]
    near = (
        nearest(word, scenario.processes)
        or nearest(word, scenario.services or nodes)
        or nearest(
            word,
            [*moment.names, *targets.WORDS, *targets.LATER_WORDS, *mention.special, *scenario.cluster.rack],
        )
    )
    fix = f'did you mean "{near}"?' if near else 'give it with "as" or "name" in an earlier step'
    return f"unknown target {quote(word)}", fix


def _step(scenario: Scenario, moment: Moment) -> Iterator[Problem]:
    step, place = moment.step, scenario.places.in_step
    for flaw in step.flaws():
        yield place(step, flaw.key).problem(flaw.message, flaw.fix)
    if step.partition is not None and step.partition >= scenario.topic.partitions:
        yield place(step, "partition").problem(
            f"there is no partition {step.partition}: "
            f"the topic has {scenario.topic.partitions}, counted from 0",
            f"set partitions: {step.partition + 1} in the topic block",
        )
    for name in names_given(step):
        if name in scenario.cluster.rack:
            yield place(step, "as").problem(f"{quote(name)} is already a rack's name", "give another name")
    if isinstance(step, steps.Reassign) and step.from_ == step.to:
        yield place(step, "reassign", "to").problem("from and to are the same", "move it to another broker")
    if isinstance(step, Disturbance) and scenario.producer.transactional:
        yield place(step, step.verb).problem(
            f"{step.verb} cannot be played while the lab's producer uses transactions",
            "leave out transactional",
        )
    if isinstance(step, steps.Handover):
        for word in (word for word in step.target if not means_service(scenario, moment, word)):
            yield place(step, step.verb, word=word).problem(
                f"handover is for instances of your program, and {quote(word)} is none",
                'name the instance with "as" in the step that takes it down',
            )
    if isinstance(step, Cut) and step.one_way and targets.CLIENTS in step.from_:
        yield place(step, "one_way").problem(
            NO_WAY_TO_CLIENTS, "to drop only the answers to clients, use mute"
        )
    if isinstance(step, LinkFault) and step.target == step.from_:
        picks = moment.picks(step.target)
        if len(picks) == 1 and not picks[0].many:
            yield place(step, "from").problem(step.on_itself, "name the other side")


def down_node_problems(
    scenario: Scenario, moment: Moment, before: list[Moment], log_dirs: int = 1
) -> Iterator[Problem]:
    """For a step that needs its nodes to be down."""
    step = moment.step
    if not isinstance(step, Fault) or (first := step.parts()[0]).states != ("down",):
        return
    for word in step.target:
        place = scenario.places.in_step(step, step.verb, word=word)
        if word in targets.ONE_NODE or (
            word == targets.TRANSACTION_COORDINATOR and is_later_word(scenario, word)
        ):
            yield place.problem(
                f'{step.verb} needs a node that is down, and "{word}" picks a running one',
                'name the node with "as" in the step that takes it down, and use that name',
            )
        elif isinstance(first, DiskFault):
            causes = [_why_down(pick, before, log_dirs) for pick in moment.picks((word,))]
            if not all(causes):
                how = "kill" if first.power_cut else "stop or kill"
                message = f"{step.verb} needs a node that is down, and {quote(word)} is running here"
                yield place.problem(message, f"{how} it in an earlier step")
            elif first.power_cut and {"stop"} in causes:
                message = f"{step.verb} is a power cut, and {quote(word)} was stopped cleanly"
                yield place.problem(message, "a clean stop flushes the log: use kill instead")


def _why_down(pick: Pick, before: list[Moment], log_dirs: int) -> set[str]:
    """The signals that can have left these nodes down. Empty only when they are certainly up."""
    causes: set[str] = set()
    started: set[Pick] = set()
    for moment in reversed(before):
        step = moment.step
        if isinstance(step, Unread) or (isinstance(step, FailDisk) and log_dirs == 1):  # the broker exits
            return {"kill"}
        parts = step.parts() if isinstance(step, Fault) else ()
        last = next((part.signal for part in reversed(parts) if isinstance(part, ProcessFault)), None)
        if last == "start" and isinstance(step, Fault):
            started |= moment.acted_on
            if step.target == (targets.ALL,) or pick in started:
                break
        elif last == "stop" or last == "kill":
            down = moment.acted_on - started
            if pick in down:
                return {last}
            if last not in causes and any(map(pick.may_share_a_node, down)):
                causes.add(last)
    return causes

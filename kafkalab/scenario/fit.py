"""Whether a scenario can be played on a cluster, decided before anything starts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kafkalab.errors import InputError, Problem, UsageError
from kafkalab.faults.base import DiskFault
from kafkalab.forms.targets import Mention
from kafkalab.phrases import counted
from kafkalab.scenario import steps
from kafkalab.scenario.changes import Change, Remove
from kafkalab.scenario.logic import down_node_problems, is_rack
from kafkalab.scenario.mentions import Moment, mentions, moments
from kafkalab.scenario.places import in_file_order
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.transactions import coordinator_problems
from kafkalab.spec import changes, targets
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.flags import MAX_BROKERS
from kafkalab.yaml_input import quote


def check_fit(scenario: Scenario, spec: ClusterSpec) -> None:
    """Refuse steps that cannot be carried out. An expectation that will merely fail is left to fail."""
    problems = in_file_order(list(fit_problems(scenario, spec)))
    if problems and not problems[0].file:
        raise UsageError(problems[0].message, problems[0].fix)
    if problems:
        raise InputError(problems)


def needs_racks(scenario: Scenario) -> bool:
    words = {word for step in scenario.all_steps() for mention in mentions(step) for word in mention.words}
    return not words.isdisjoint({targets.RACKS, targets.LEADER_RACK})


def fit_problems(scenario: Scenario, spec: ClusterSpec, *, racks_open: bool = False) -> Iterator[Problem]:
    """`racks_open` says that flags may yet add any racks."""
    fit = _Fit(scenario, spec, scenario.topic.replication_factor or spec.replication_factor, racks_open)
    yield from fit.topic()
    yield from coordinator_problems(scenario, spec)
    played = list(moments(scenario.steps))
    for index, moment in enumerate(played):
        yield from fit.step(moment.step)
        yield from fit.damage(moment, played[:index])
        for mention in mentions(moment.step):
            for word in mention.words:
                known = word in moment.names or fit.remembers(mention, word)
                lacking = None if known else fit.lacks(word)
                if complaint := lacking or fit.wrong_role(moment, mention, word):
                    yield scenario.places.in_step(moment.step, *mention.path, word=word).problem(*complaint)
        try:
            fit = fit.after(moment)
        except UsageError as error:
            place = scenario.places.in_step(moment.step, moment.step.verb)
            yield place.problem(error.message, " ".join(error.advice))
        if isinstance(moment.step, steps.AddBroker):
            # How many rounds an `each` has is known only in the run.
            fit = fit.grown(MAX_BROKERS if moment.repeated else 1)


@dataclass(frozen=True)
class _Fit:
    scenario: Scenario
    spec: ClusterSpec
    factor: int
    racks_open: bool
    # How many nodes were removed by a word like `leader`. Only the run knows which, so the spec still has them.
    brokers_gone: int = 0
    controllers_gone: int = 0

    def grown(self, count: int) -> "_Fit":
        spec = self.spec
        for _ in range(min(count, 2 * MAX_BROKERS - len(spec.brokers))):
            spec = replace(spec, nodes=(*spec.nodes, NodeSpec(*spec.newcomer("broker"), ("broker",))))
        return replace(self, spec=spec)

    def after(self, moment: Moment) -> "_Fit":
        """With the cluster as this step leaves it."""
        step = moment.step
        if isinstance(step, steps.AddBroker):
            changes.require_steady(self.spec, "add a broker")
        if not isinstance(step, Change):
            return self
        candidates = self._acted_on(moment)
        after = replace(self, spec=step.applied(self.spec, candidates))
        if not (isinstance(step, Remove) and candidates):
            return after
        node, unknown = candidates[-1], int(len(candidates) > 1)
        if node.is_broker:
            left = self.spec.without(*[n for n in self.spec.brokers if n != node][: self.brokers_gone])
            changes.removed(left, node)
            changes.require_brokers_left(left, node, self.factor, f"the topic has {self.factor} replicas")
            return replace(after, brokers_gone=self.brokers_gone + unknown)
        others = [n for n in self.spec.controllers if n != node]
        changes.removed(self.spec.without(*others[: self.controllers_gone]), node)
        return replace(after, controllers_gone=self.controllers_gone + unknown)

    def damage(self, moment: Moment, before: list[Moment]) -> Iterator[Problem]:
        step = moment.step
        if not isinstance(step, DiskFault):
            return
        if self.spec.log_dirs > 1:
            yield from down_node_problems(self.scenario, moment, before, self.spec.log_dirs)
        nodes = self._acted_on(moment)
        if step.if_spare and nodes and all(map(step.hits_quorum, nodes)):
            yield self.scenario.places.in_step(step, "if_spare").problem(
                "if_spare cannot tell whether the quorum needs a member's disk",
                "leave it out, or name a broker that is not in the quorum",
            )

    def remembers(self, mention: Mention, word: str) -> bool:
        """Whether it expects a removed node to be absent."""
        absent = mention.path[0] == "expect" and mention.path[-1] in ("retired", "without", "not")
        return absent and any(node.name == word for node in self.spec.removed)

    def topic(self) -> Iterator[Problem]:
        topic, pin, brokers = self.scenario.topic, self.scenario.places.of_pin, len(self.spec.brokers)
        for name in topic.replicas:
            if complaint := self.lacks(name):
                yield pin("topic.replicas", word=name).problem(*complaint)
        if self.factor > brokers and not topic.replicas:
            yield pin("topic.replication_factor").problem(
                f"the topic has {self.factor} replicas, and the cluster has {counted(brokers, 'broker')}",
                "each replica needs a broker of its own: add brokers",
            )
        if topic.min_isr and topic.min_isr > self.factor:
            yield pin("topic.min_isr").problem(
                f"the topic's min ISR is {topic.min_isr}, above its replication factor ({self.factor})",
                "lower it, or raise the replication factor",
            )

    def step(self, step: steps.Step) -> Iterator[Problem]:
        spec, place = self.spec, self.scenario.places.in_step
        for expectation in step.expect if isinstance(step, steps.Expect) else ():
            if complaint := expectation.unfit(spec):
                yield place(step, "expect", expectation.name).problem(*complaint)
        if isinstance(step, steps.Reassign) and self.factor == len(spec.brokers) - self.brokers_gone:
            yield place(step, "reassign").problem(
                "every broker already holds a replica, so none can take another",
                "use add_broker first, or more brokers than replicas",
            )
        if isinstance(step, steps.Name):
            for word, most in ((targets.FOLLOWER, self.factor), (targets.QUORUM_FOLLOWER, len(spec.quorum))):
                wanted = sum(word in target for target in step.names.values())
                if wanted >= most > 1:
                    yield place(step, "name").problem(
                        f"this names {wanted} distinct {word}s, and the cluster has {most - 1}",
                        "name fewer, or use a larger "
                        + ("quorum" if "quorum" in word else "replication factor"),
                    )

    def lacks(self, word: str) -> tuple[str, str] | None:
        spec = self.spec
        if word in (targets.FOLLOWER, targets.FOLLOWERS) and self.factor == 1:
            return "with replication factor 1 there is no follower", "raise the replication factor"
        if word == targets.QUORUM_FOLLOWER and len(spec.quorum) == 1:
            return "a quorum of 1 has no follower", "use a quorum of 3"
        if targets.is_node_name(word) and all(node.name != word for node in spec.nodes):
            return f"the cluster has no {word}", self._instead_of(word.partition("-")[0])
        if self.racks_open:
            return None
        if not spec.racks and (word in (targets.RACKS, targets.LEADER_RACK) or is_rack(self.scenario, word)):
            return f"{quote(word)} needs racks, and the cluster has none", "use --racks 3, or pin racks"
        if is_rack(self.scenario, word) and not spec.rack(word):
            return f"the cluster has no rack {quote(word)}", f"choose from: {', '.join(spec.racks)}"
        return None

    def wrong_role(self, moment: Moment, mention: Mention, word: str) -> tuple[str, str] | None:
        if mention.needs is None:
            return None
        groups = [self._candidates(root) for pick in moment.picks((word,)) for root in pick.words]
        nodes = [node for group in groups for node in group]
        nodes = nodes or [node for node in self.spec.removed if node.name == word]
        if mention.needs == "controller":
            able = self.spec.brokers if self.spec.uses_zookeeper else self.spec.quorum
            if nodes and not any(node in able for node in nodes):
                message = f"{quote(word)} cannot be the active controller in {self.spec.mode} mode"
                return message, "name a broker" if self.spec.uses_zookeeper else "name a member of the quorum"
            return None
        others = [node for node in nodes if not node.is_broker]
        if not others or (mention.needs == "some broker" and len(others) < len(nodes)):
            return None
        key = mention.path[min(1, len(mention.path) - 1)] if mention.path[0] == "expect" else mention.path[0]
        found = "is not one" if len(others) == len(nodes) else f"includes {others[0].name}"
        return f"{key} is for brokers, and in {self.spec.mode} mode {quote(word)} {found}", "name a broker"

    def _acted_on(self, moment: Moment) -> list[NodeSpec]:
        return [node for pick in moment.acted_on for word in pick.words for node in self._candidates(word)]

    def _candidates(self, word: str) -> tuple[NodeSpec, ...]:
        """The nodes that a word can stand for."""
        spec = self.spec
        if word == targets.CONTROLLER:
            return spec.brokers if spec.uses_zookeeper else spec.quorum
        if word in (targets.QUORUM, targets.QUORUM_LEADER, targets.QUORUM_FOLLOWER):
            return spec.quorum
        if word in (targets.RACKS, targets.LEADER_RACK):
            racks = [
                rack
                for rack in spec.racks.values()
                if word == targets.RACKS or any(n.is_broker for n in rack)
            ]
            return tuple(node for rack in racks for node in rack)
        if word in targets.WORDS:
            return spec.brokers
        return tuple(node for node in spec.nodes if node.name == word) or spec.rack(word)

    def _instead_of(self, role: str) -> str:
        names = [node.name for node in self.spec.nodes if node.name.startswith(f"{role}-")]
        if names:
            return f"it has only {names[0]}" if len(names) == 1 else f"it has {names[0]} to {names[-1]}"
        return f"{self.spec.mode} mode has no such nodes: quorum and quorum-leader work in every mode"

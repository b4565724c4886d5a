"""Why an expectation failed, in Kafka's terms, where the model predicts that it would."""

from collections.abc import Iterator

from kafkalab.cluster import groups
from kafkalab.expectations.expectation import Tried
from kafkalab.model.partition import Failure, Partition, Prediction, has_quorum
from kafkalab.model.uses import Question, Use, predict
from kafkalab.run.context import RunContext
from kafkalab.run.steps.expect import Outcome
from kafkalab.run.steps.probes import offsets_partitions
from kafkalab.spec.cluster import MIN_ISR, REPLICATION_DEFAULTS
from kafkalab.spec.views import Key, newest


class Explainer:
    """Made while the lab is healthy, since the model starts from there and a broken lab may not say."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        partitions = offsets_partitions(context)
        self._offsets = (groups.OFFSETS_TOPIC, groups.partition_of(context.group, partitions))
        self._healthy: dict[Key, Partition] = {}
        self.remember()

    def remember(self) -> None:
        context, lab = self._context, self._context.lab
        topics = list({context.focus[0], context.topic, groups.OFFSETS_TOPIC})
        views = lab.views(topics).values()
        minimums = lab.admin.min_isrs(topics)
        for key in {key for view in views for key in view.partitions if key[0] in minimums}:
            if (seen := newest(views, key)) and seen.leader is not None:
                replicas = tuple(map(lab.spec.name_of, seen.replicas))
                self._healthy[key] = Partition(replicas, minimums[key[0]], lab.spec.name_of(seen.leader))

    def cause(self, outcome: Outcome, key: Key) -> str | None:
        lab = self._context.lab
        if lab.state.failed_disks:  # the model knows no disks
            return None
        failures = [
            Failure(name, "stop" if down.how == "stopped" else "kill")
            for name, down in lab.state.down.items()
        ]
        # The model knows nodes that are down. A node that is cut from the quorum is as good as that,
        # if the cut goes both ways.
        drops = {(rule.source, rule.destination) for rule in lab.rules if rule.parts_nodes}
        for node in dict.fromkeys(fault.node for fault in lab.state.network):
            if has_quorum(lab.spec, [b for a, b in drops if a == node and (b, a) in drops]):
                return None
            failures.append(Failure(node))
        return next(self._causes(outcome, key, failures), None)

    def _causes(self, outcome: Outcome, key: Key, failures: list[Failure]) -> Iterator[str]:
        context = self._context
        wanted = {each.name: each.state for each in outcome.expected if isinstance(each, Tried)}
        own = (context.topic, context.own_partition(key[1]))
        if key not in self._healthy or own not in self._healthy:
            return

        def foresee(use: Use, key: Key) -> Prediction:
            return predict(context.lab.spec, Question(use, self._healthy.get(key)), failures)

        leadership = foresee(Use.FAST_WRITES, key)
        if (
            not leadership.works
            and not outcome.tried
            and any(each.needs_leader() for each in outcome.expected)
        ):
            yield self._worded(leadership, key)
        if "writes" in outcome.tried:
            safe = context.scenario.producer.acks_in_force == "all"
            writes = foresee(Use.SAFE_WRITES if safe else Use.FAST_WRITES, own)
            if (
                ("accepted" if writes.works else writes.outcome)
                == outcome.tried["writes"]
                != wanted["writes"]
            ):
                unsafe = f"{MIN_ISR} guards only acks=all writes, and the producer does not use acks=all"
                yield self._worded(writes, own) if safe or not writes.works else unsafe
        for name, use, asked, works in (
            ("reads", Use.READS, own, "advancing"),
            ("commits", Use.GROUPS, self._offsets, "accepted"),
        ):
            word = outcome.tried.get(name)
            if word and word != wanted[name] and (found := foresee(use, asked)).works == (word == works):
                stopped = name == "commits" and not found.works and context.group != context.own_group
                yield (f"{context.group} stopped committing: " if stopped else "") + self._worded(
                    found, asked
                )

    def _worded(self, prediction: Prediction, key: Key) -> str:
        """With a compose file behind the lab, point at the line, if the topic has the value given there."""
        setting, partition, spec = prediction.setting, self._healthy.get(key), self._context.lab.spec
        if setting in self._context.origins and setting in REPLICATION_DEFAULTS and partition:
            actual = partition.min_isr if setting == MIN_ISR else len(partition.replicas)
            if actual == spec.number(setting):
                return f"{setting} is {actual} ({self._context.origins[setting]}); {prediction.reason}"
        return prediction.reason

"""The groups of pods that the operator makes of a Kafka resource and its node pools."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kafkalab.audit.nodes import MAX_NODES
from kafkalab.audit.sources.strimzi.resources import CLUSTER_LABEL, Resource
from kafkalab.compose_reader.documents import entries, refuse
from kafkalab.errors import suggest
from kafkalab.spec import versions
from kafkalab.spec.cluster import Role

_ROLES: tuple[Role, ...] = ("broker", "controller")


@dataclass(frozen=True, eq=False)
class Group:
    """Pods that are alike: a node pool, or the `kafka` or `zookeeper` section of a Kafka. `spec` declares them.

    `pool` is None for a section. `merges` is whether the pool takes each part that its own template lacks from
    the Kafka's, as it does from Strimzi 0.49, or None when the files do not tell.
    """

    name: str
    spec: Resource
    roles: tuple[Role, ...]
    kafka: Resource
    pool: Resource | None = None
    merges: bool | None = None

    @cached_property
    def pods(self) -> list[str]:
        count, place = self.spec.number("replicas", least=0), self.spec.place("replicas")
        if count is None:
            refuse(place, f"{self.name} has no replicas", "set replicas to its number of pods")
        if count > MAX_NODES:
            refuse(
                place, f"{self.name} has more than the limit of {MAX_NODES} nodes", "use --bootstrap-server"
            )
        return [f"{self.name}-{number}" for number in range(count)]

    @property
    def ephemeral(self) -> Resource | None:
        """A volume that goes when its pod does."""
        volumes = (*self.spec.each("storage"), *self.spec.each("storage", "volumes"))
        return next((volume for volume in volumes if volume.text("type") == "ephemeral"), None)

    def inherits(self, part: str) -> bool | None:
        """Whether this part of the template, such as `pod`, is the Kafka's. None when that depends on Strimzi."""
        if (
            not self.pool
            or self.spec.get("template", part)
            or not self.kafka.get("spec", "kafka", "template", part)
        ):
            return False
        return self.merges if self.spec.get("template") else True

    def template(self, part: str) -> Resource | None:
        owner = self.spec if self.inherits(part) is False else self.kafka.each("spec", "kafka")[0]
        return next(iter(owner.each("template", part)), None)

    @property
    def component(self) -> str:
        return "zookeeper" if "zookeeper" in self.roles else "kafka"

    @cached_property
    def labels(self) -> dict[str, str]:
        """Those of its pods."""
        cluster, pod = self.kafka.name, self.template("pod")
        own = {
            CLUSTER_LABEL: cluster,
            "strimzi.io/kind": "Kafka",
            "strimzi.io/name": f"{cluster}-{self.component}",
            "strimzi.io/component-type": self.component,
            "strimzi.io/controller": "strimzipodset",
            "strimzi.io/controller-name": f"{cluster}-{self.name}",
            "app.kubernetes.io/name": self.component,
            "app.kubernetes.io/instance": cluster,
            "app.kubernetes.io/part-of": f"strimzi-{cluster}",
            "app.kubernetes.io/managed-by": "strimzi-cluster-operator",
        }
        if self.component == "kafka":
            own["strimzi.io/pool-name"] = self.name
            own |= {f"strimzi.io/{role}-role": str(role in self.roles).lower() for role in _ROLES}
        passed_on = (self.pool or self.kafka).texts("metadata", "labels")
        return passed_on | own | (pod.texts("metadata", "labels") if pod else {})


def kafka_version(kafka: Resource) -> str | None:
    written = kafka.text("spec", "kafka", "version")
    return written if re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){1,3}", written) else None


def annotation(kafka: Resource, name: str) -> str:
    return kafka.text("metadata", "annotations", f"strimzi.io/{name}").lower()


def has_only_kraft(kafka: Resource, pools: Sequence[Resource]) -> bool:
    """Whether the files need a Strimzi that has no ZooKeeper, and so ignores the fields that were for it."""
    return _uses_v1(kafka, pools) or versions.numbers(kafka_version(kafka) or "") >= (4,)


def read_groups(kafka: Resource, pools: Sequence[Resource]) -> list[Group]:
    if not kafka.get("spec", "kafka"):
        refuse(kafka.place("spec"), f"{kafka.name} has no spec.kafka", "check the indentation")
    zookeeper = kafka.get("spec", "zookeeper")
    controllers = any(role.text() == "controller" for pool in pools for role in pool.each("spec", "roles"))
    # With no version the Kafka is the operator's newest, and a pool of controllers is there to be used.
    recent = has_only_kraft(kafka, pools) or (controllers and not kafka_version(kafka))
    old_shape = zookeeper and kafka.get("spec", "kafka", "replicas")
    if old_shape and annotation(kafka, "node-pools") != "enabled" and not (recent and pools):
        groups = [_section(kafka, "kafka", "broker")]
    elif pools:
        merges = _merges_templates(kafka, pools)
        groups = [_pool(kafka, pool, merges) for pool in pools]
    else:
        fix = f"name their files too; each needs the label {CLUSTER_LABEL}: {kafka.name}"
        refuse(kafka.place(), f"{kafka.name} takes its nodes from KafkaNodePools, and none is here", fix)
    kraft = annotation(kafka, "kraft") == "enabled" or any("controller" in group.roles for group in groups)
    if zookeeper and not kraft and not (pools and _uses_v1(kafka, pools)):
        groups.append(_section(kafka, "zookeeper", "zookeeper"))
    return groups


def _uses_v1(kafka: Resource, pools: Sequence[Resource]) -> bool:
    """That API came with Strimzi 0.49."""
    return any(each.text("apiVersion") == "kafka.strimzi.io/v1" for each in (kafka, *pools))


def _merges_templates(kafka: Resource, pools: Sequence[Resource]) -> bool | None:
    """Kafka 4.0 and 4.1 run on releases of Strimzi from both before and after that change."""
    version = versions.numbers(kafka_version(kafka) or "")
    if _uses_v1(kafka, pools) or version >= (4, 2):
        return True
    return False if version and version < (4,) else None


def _section(kafka: Resource, key: str, role: Role) -> Group:
    entries(spec := kafka.get("spec", key), f"spec.{key}")
    assert spec
    return Group(key, Resource(spec), (role,), kafka)


def _pool(kafka: Resource, pool: Resource, merges: bool | None) -> Group:
    roles = [role.text() for role in pool.each("spec", "roles")]
    for role in roles or [""]:
        if role not in _ROLES:
            message = f"the roles of the KafkaNodePool {pool.name} are {'unknown' if role else 'missing'}"
            refuse(pool.place("spec", "roles"), message, suggest(role.lower(), _ROLES))
    known = tuple(role for role in _ROLES if role in roles)
    return Group(pool.name, pool.each("spec")[0], known, kafka, pool, merges)

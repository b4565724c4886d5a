"""The pods that the operator makes of a Kafka resource and its node pools."""

from dataclasses import dataclass

from kafkalab.audit.findings import manifest_line
from kafkalab.audit.nodes import BETWEEN, MAX_NODES, RACK, ROLES, Node, Origin, Setting
from kafkalab.audit.sources.settings import over_defaults, usable
from kafkalab.audit.sources.strimzi.resources import Resource
from kafkalab.audit.validation import refusal
from kafkalab.compose_reader.documents import entries, is_null, refuse
from kafkalab.errors import suggest
from kafkalab.spec.cluster import Role
from kafkalab.yaml_input import Scalar, Value

_CONFIG = ("spec", "kafka", "config")
_AFFINITY = ("template", "pod", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_ROLES: tuple[Role, ...] = ("broker", "controller")
# The operator sets these itself, and drops them from spec.kafka.config.
_OPERATORS = (
    *("broker.", "node.id", ROLES, "controller.", "log.dir", "metadata.log.dir"),
    *("listeners", "listener.", "advertised.", BETWEEN, "sasl.", "ssl.", "security."),
    *("zookeeper.connect", "zookeeper.set.acl", "zookeeper.ssl", "zookeeper.metadata.migration.enable"),
)
# Kubernetes reads YAML 1.1, in which these are booleans.
_BOOLEANS = {"yes": "true", "y": "true", "on": "true", "no": "false", "n": "false", "off": "false"}


@dataclass(frozen=True, kw_only=True)
class StrimziNode(Node):
    """`config` is the file that holds its Kafka resource."""

    config: str

    def written(self, setting: str, value: str) -> tuple[str, str]:
        return f"spec.kafka.config of {self.config}", manifest_line(self.config, setting, value)


@dataclass(frozen=True)
class Group:
    """Pods that are alike: a node pool, or the `kafka` or `zookeeper` section of a Kafka. `spec` declares them."""

    name: str
    spec: Resource
    roles: tuple[Role, ...]

    @property
    def ephemeral(self) -> Resource | None:
        """A volume that goes when its pod does."""
        volumes = (*self.spec.each("storage"), *self.spec.each("storage", "volumes"))
        return next((volume for volume in volumes if volume.text("type") == "ephemeral"), None)


def section(kafka: Resource, key: str, role: Role) -> Group:
    entries(spec := kafka.get("spec", key), f"spec.{key}")
    assert spec
    return Group(key, Resource(spec), (role,))


def pool_group(pool: Resource) -> Group:
    roles = [role.text() for role in pool.each("spec", "roles")]
    for role in roles or [""]:
        if role not in _ROLES:
            message = f"the roles of the KafkaNodePool {pool.name} are {'unknown' if role else 'missing'}"
            refuse(pool.place("spec", "roles"), message, suggest(role.lower(), _ROLES))
    return Group(pool.name, pool.each("spec")[0], tuple(role for role in _ROLES if role in roles))


def pods(kafka: Resource, group: Group, kraft: bool, version: str | None) -> list[Node]:
    """The operator hands out the ids, so the files do not tell them."""
    count, place = group.spec.number("replicas", least=0), group.spec.place("replicas")
    if count is None:
        refuse(place, f"{group.name} has no replicas", "set replicas to its number of pods")
    if count > MAX_NODES:
        refuse(place, f"{group.name} has more than the limit of {MAX_NODES} nodes", "use --bootstrap-server")
    written = {} if "zookeeper" in group.roles else _config(kafka)
    settings, refused = usable(written), refusal(written, version, partial=True)
    if kraft:
        settings[ROLES] = _at(group.spec, ("roles",), ",".join(group.roles))
    if key := kafka.text("spec", "kafka", "rack", "topologyKey"):
        settings[RACK] = _zone(group.spec, key) or _at(kafka, ("spec", "kafka", "rack"), None)
    return [
        StrimziNode(
            name=f"{group.name}-{number}",
            id=None,
            roles=group.roles,
            settings=settings,
            file=place.file,
            line=place.line,
            refusal=refused,
            config=kafka.place().file,
        )
        for number in range(count)
    ]


def _at(resource: Resource, keys: tuple[str, ...], value: str | None) -> Setting:
    place = resource.place(*keys)
    return Setting(value, Origin.UNKNOWN if value is None else Origin.USER, place.file, place.line)


def _config(kafka: Resource) -> dict[str, Setting]:
    written = {
        key: _at(kafka, (*_CONFIG, key), _text(value))
        for key, value in entries(kafka.get(*_CONFIG), ".".join(_CONFIG)).items()
        if not (key.startswith(_OPERATORS) or is_null(value))
    }
    place = kafka.place(*_CONFIG)
    return over_defaults(written, place.file, place.line)


def _text(value: Value) -> str:
    if not isinstance(value, Scalar):
        return ""
    return value.text.strip() if value.quoted else _BOOLEANS.get(value.text.lower(), value.text.strip())


def _zone(spec: Resource, key: str) -> Setting | None:
    """Kubernetes picks a pod's rack, unless node affinity leaves it only one."""
    terms = spec.each(*_AFFINITY, "nodeSelectorTerms")
    for rule in terms[0].each("matchExpressions") if len(terms) == 1 else ():
        if (rule.text("key"), rule.text("operator")) == (key, "In") and len(
            zones := rule.each("values")
        ) == 1:
            return _at(rule, ("values",), zones[0].text())
    return None

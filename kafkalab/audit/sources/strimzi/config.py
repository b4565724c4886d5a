"""The settings in `spec.kafka.config` that reach Kafka."""

from kafkalab.audit.nodes import Origin, Setting
from kafkalab.audit.sources.settings import over_defaults
from kafkalab.audit.sources.strimzi.resources import Resource
from kafkalab.compose_reader.documents import entries, is_null
from kafkalab.yaml_input import Scalar

_CONFIG = ("spec", "kafka", "config")
# The operator drops what starts with one of these, unless it is one of the exceptions. Both are as in Strimzi 1.2,
# less the names that are none of Kafka's own.
_DROPPED = (
    *(
        "broker.",
        "node.id",
        "process.roles",
        "controller.",
        "log.dir",
        "metadata.log.dir",
        "cordoned.log.dirs",
    ),
    *("listeners", "listener.", "advertised.", "host.name", "port", "inter.broker.listener.name"),
    *("sasl.", "ssl.", "security.", "password.", "authorizer.", "super.user"),
    *("zookeeper.connect", "zookeeper.set.acl", "zookeeper.ssl", "zookeeper.clientCnxnSocket"),
    "zookeeper.metadata.migration.enable",
)
_EXCEPTIONS = (
    *("broker.session.timeout.ms", "broker.heartbeat.interval.ms", "controller.socket.timeout.ms"),
    *("controller.quorum.election.backoff.max.ms", "controller.quorum.election.timeout.ms"),
    *(
        "controller.quorum.fetch.timeout.ms",
        "zookeeper.connection.timeout.ms",
        "sasl.server.max.receive.size",
    ),
    *("ssl.cipher.suites", "ssl.protocol", "ssl.enabled.protocols", "ssl.secure.random.implementation"),
)


def setting_at(resource: Resource, keys: tuple[str, ...], value: str | None) -> Setting:
    place = resource.place(*keys)
    return Setting(value, Origin.UNKNOWN if value is None else Origin.USER, place.file, place.line)


def kafka_config(kafka: Resource) -> dict[str, Setting]:
    written = {
        key: setting_at(
            kafka, (*_CONFIG, key), kafka.typed(*_CONFIG, key) if isinstance(value, Scalar) else ""
        )
        for key, value in entries(kafka.get(*_CONFIG), ".".join(_CONFIG)).items()
        if (key in _EXCEPTIONS or not key.startswith(_DROPPED)) and not is_null(value)
    }
    place = kafka.place(*_CONFIG)
    return over_defaults(written, place.file, place.line)

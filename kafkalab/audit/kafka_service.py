"""Whether a service is a broker or a controller, and the settings that it will start with."""

import re
from collections.abc import Mapping
from dataclasses import replace

from kafkalab.audit import variables
from kafkalab.audit.compose.service import Service
from kafkalab.audit.compose.text import shown
from kafkalab.audit.images import APACHE, BITNAMI, CONFLUENT, DEBEZIUM, STRIMZI, UNKNOWN, Family, Image
from kafkalab.audit.launch import Launch, in_container
from kafkalab.audit.listeners import read_listeners
from kafkalab.audit.mounted import MountedFile, mounted_file
from kafkalab.audit.nodes import UNCLEAN, VOTERS, ZOOKEEPER_CONNECT, Dialect, Node, Origin, Setting
from kafkalab.spec.cluster import OFFSETS_RF, REPLICATION_DEFAULTS, TXN_MIN_ISR, TXN_RF, Role

_SECRET = re.compile(r"passw|secret|jaas|token|credential|\bkey\b|user\.info|certificate")
_IDENTITY = {"node.id", "broker.id", "listeners", "advertised.listeners", "advertised.host.name"}
_BROKER_IMAGES = ("kafka", "confluent-local", "kafka-kraft")
_SAMPLE_PATH = re.compile(r"(?:.*/config|/etc/kafka)(/kraft)?/(server|broker|controller)\.properties")

# Kafka's sample server.properties, which is not the same as Kafka's defaults.
_SAMPLE = {OFFSETS_RF: "1", TXN_RF: "1", TXN_MIN_ISR: "1"}
_ZOOKEEPER_SAMPLE = {"broker.id": "0", ZOOKEEPER_CONNECT: "localhost:2181"}
_KRAFT_SAMPLE = {
    "node.id": "1",
    VOTERS: "1@localhost:9093",
    "controller.listener.names": "CONTROLLER",
    "process.roles": "broker,controller",
    "listeners": "PLAINTEXT://:9092,CONTROLLER://:9093",
    "advertised.listeners": "PLAINTEXT://localhost:9092",
}


def runs_kafka(service: Service, image: Image, launch: Launch) -> bool:
    """A job that borrows the broker's image is no broker; nor is a client with a KAFKA_ variable."""
    if launch.kind in ("kafka", "tool", "zookeeper"):
        return launch.kind == "kafka"
    family = image.family
    if launch.kind == "stock" and (family not in (UNKNOWN, STRIMZI) or image.name in _BROKER_IMAGES):
        return family is not STRIMZI
    settings = variables.mapped(service, family)
    if family is UNKNOWN and not re.search("kafka|broker|controller", f"{image.name} {service.name}"):
        # An application often shares the brokers' env_file.
        settings = {
            key: each for key, each in settings.items() if each.variable not in service.from_env_files
        }
    if any(each.value == "ignored" for each in settings.values()):
        return False  # Confluent's examples mark their jobs so
    return bool(settings.keys() & _IDENTITY and settings.keys() & {"process.roles", ZOOKEEPER_CONNECT})


def kafka_node(service: Service, image: Image, launch: Launch) -> Node:
    reader = _Reader(service, image, launch)
    settings = {key: setting for key, setting in reader.settings().items() if not _SECRET.search(key)}
    listed = settings["process.roles"].value if "process.roles" in settings else ""
    names = re.findall(r"\w+", listed or "")
    known: tuple[Role, ...] = ("broker", "controller")
    ids = [settings[key] for key in ("node.id", "broker.id") if key in settings]
    node_id = min(ids, key=lambda each: each.origin is Origin.IMAGE).number if ids else None
    binds_advertised = launch.kind != "kafka" and image.family in (CONFLUENT, APACHE, UNKNOWN)
    ignored = [] if launch.opaque else variables.ignored(service, settings, reader.why_ignored, launch.script)
    return Node(
        name=service.name,
        container=service,
        image=image,
        id=node_id if node_id is not None and node_id >= 0 else None,
        roles=tuple(role for role in known if role in names) or ("broker",),
        settings=settings,
        listeners=read_listeners(settings, binds_advertised=binds_advertised),
        dialect=reader.dialect,
        ignored=tuple(ignored),
    )


class _Reader:
    """Lays the sources of settings over each other, weakest first."""

    def __init__(self, service: Service, image: Image, launch: Launch) -> None:
        self._service, self._image, self._launch = service, image, launch
        self._family: Family = image.family
        prefix = variables.prefix_of(service, self._family)
        self.dialect = Dialect(prefix=prefix)
        self.why_ignored = f"this image reads that setting only from a variable that starts with {prefix}"
        if prefix == "KAFKA_":
            self.why_ignored = "this image reads upper-case KAFKA_ variables, with no CFG_"

    def settings(self) -> dict[str, Setting]:
        found = self._defaults({**REPLICATION_DEFAULTS, UNCLEAN: "false"}, Origin.KAFKA)
        found |= self._defaults({"log.dirs": self._family.log_dir} if self._family.log_dir else {})
        found |= self._direct() if self._launch.kind == "kafka" else self._stock()
        if "log.dir" in found and self._family is APACHE and found["log.dirs"].origin is Origin.IMAGE:
            found["log.dirs"] = found["log.dir"]
        if self._launch.opaque:
            place = self._launch.place
            for key in REPLICATION_DEFAULTS.keys() - self._launch.overrides.keys():
                found[key] = Setting(None, Origin.UNKNOWN, place.file, place.line, why=self._launch.opaque)
        for key in REPLICATION_DEFAULTS:
            if found[key].value is not None and not 1 <= (found[key].number or 0) < 2**15:
                why = f"{found[key].variable or key} is not a whole number from 1, which Kafka refuses"
                found[key] = replace(found[key], value=None, origin=Origin.UNKNOWN, why=why)
        return found

    def _stock(self) -> dict[str, Setting]:
        service, family = self._service, self._family
        own = variables.mapped(service, family)
        found = self._defaults(_SAMPLE if family.from_sample else {})
        mounted = next(filter(None, (mounted_file(service, path) for path in family.base_files)), None)
        if family is UNKNOWN or family is STRIMZI:
            found = self._unknown(self._why_unknown_image())
        elif mounted:
            found = self._from_file(mounted)
            if family is BITNAMI:
                self.dialect = Dialect("file", file=mounted.file)
                self.why_ignored = "a mounted server.properties turns this image's variables off"
                return found
        elif family is APACHE and not own and not service.missing_env_files:
            found = self._defaults(_SAMPLE | _KRAFT_SAMPLE)
        if family is BITNAMI and "listeners" in own and "INTERNAL:" in (own["listeners"].value or ""):
            found |= self._defaults({"inter.broker.listener.name": "INTERNAL"})
        if family is DEBEZIUM:
            found = self._debezium() | found
        for missing in service.missing_env_files:
            place, why = missing.place, f"its env_file {shown(missing.path)} is missing"
            found |= dict.fromkeys(
                REPLICATION_DEFAULTS, Setting(None, Origin.UNKNOWN, place.file, place.line, why=why)
            )
            own = {
                key: each
                for key, each in own.items()
                if key not in REPLICATION_DEFAULTS or each.variable not in service.from_env_files
            }
        place = self._launch.place
        for variable in self._launch.assigned:
            if variable.startswith("KAFKA_"):
                why = f"its command sets {variable}"
                own[variables.setting_name(variable)] = Setting(
                    None, Origin.UNKNOWN, place.file, place.line, why=why
                )
        if script := self._replaced_script():
            return found | own | self._unknown(f"{script} is replaced by a mount")
        return found | own

    def _direct(self) -> dict[str, Setting]:
        """kafka-server-start on a properties file: the environment counts only where the command uses it."""
        self.dialect = Dialect("command")
        self.why_ignored = "the command starts Kafka itself, and does not use that variable"
        path = in_container(self._launch.properties, "/opt/kafka")
        if mounted := mounted_file(self._service, path):
            found = self._from_file(mounted)
        elif (sample := _SAMPLE_PATH.fullmatch(path)) and self._family is not UNKNOWN:
            overrides = self._launch.overrides
            kraft = sample[1] or sample[2] != "server" or (self._image.kafka or "").startswith("4")
            shape = _KRAFT_SAMPLE if kraft else {} if "process.roles" in overrides else _ZOOKEEPER_SAMPLE
            if sample[2] != "server":
                shape = {key: shape[key] for key in (VOTERS, "controller.listener.names")} | {
                    "process.roles": sample[2]
                }
            found = self._defaults(_SAMPLE | shape)
        else:
            found = self._unknown("the properties file that its command names cannot be read from here")
        return found | dict(self._launch.overrides)

    def _debezium(self) -> dict[str, Setting]:
        """CLUSTER_ID is what turns KRaft on, and NODE_ROLE picks one of the sample files."""
        if not self._service.variable("CLUSTER_ID"):
            return self._defaults({"broker.id": "1"})
        role = self._service.variable("NODE_ROLE")
        roles = role if role in ("broker", "controller") else "broker,controller"
        listeners = {"broker": "PLAINTEXT://:9092", "controller": "CONTROLLER://:9093"}
        own = {"process.roles": roles, "listeners": ",".join(listeners[each] for each in roles.split(","))}
        shared = {key: _KRAFT_SAMPLE[key] for key in ("node.id", VOTERS, "controller.listener.names")}
        return self._defaults(shared | own)

    def _replaced_script(self) -> str | None:
        scripts = r"/etc/(confluent|kafka)/docker(/(run|configure|launch|kafka\.properties\.template))?"
        scripts += r"|/etc/kafka/kafka\.properties|/usr/bin/start-kafka\.sh|/opt/bitnami/scripts(/.*)?"
        return next(
            (mount.target for mount in self._service.mounts if re.fullmatch(scripts, mount.target)), None
        )

    def _why_unknown_image(self) -> str:
        image = self._service.image
        if image and image.unset:
            return f"its image needs ${image.unset[0]}, which is not set"
        if not self._image.path:
            return "its image is built here, so its defaults are not known"
        return f"the defaults of the image {self._image.path} are not known"

    def _from_file(self, mounted: MountedFile) -> dict[str, Setting]:
        if mounted.text is None:
            why = "the server.properties that it mounts cannot be read from here"
            return dict.fromkeys(
                REPLICATION_DEFAULTS, Setting(None, Origin.UNKNOWN, mounted.file, mounted.line, why=why)
            )
        return mounted.properties()

    def _defaults(self, values: Mapping[str, object], origin: Origin = Origin.IMAGE) -> dict[str, Setting]:
        place = self._service.place
        return {key: Setting(str(value), origin, place.file, place.line) for key, value in values.items()}

    def _unknown(self, why: str) -> dict[str, Setting]:
        place = self._service.image or self._service.place
        return dict.fromkeys(
            REPLICATION_DEFAULTS, Setting(None, Origin.UNKNOWN, place.file, place.line, why=why)
        )

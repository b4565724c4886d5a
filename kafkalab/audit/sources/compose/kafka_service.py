"""Whether a service is a broker or a controller, and the settings that it will start with."""

import re
from collections.abc import Mapping
from dataclasses import replace

from kafkalab.audit.listeners import PROTOCOLS, addresses, read_listeners
from kafkalab.audit.nodes import (
    ADVERTISED,
    BETWEEN,
    BETWEEN_PROTOCOL,
    BOOTSTRAP,
    CONTROLLER_NAMES,
    PROTOCOL_MAP,
    ROLES,
    UNCLEAN,
    VOTERS,
    ZOOKEEPER_CONNECT,
    Origin,
    Refusal,
    Setting,
)
from kafkalab.audit.sources.compose import variables
from kafkalab.audit.sources.compose.images import (
    APACHE,
    BITNAMI,
    CONFLUENT,
    DEBEZIUM,
    STRIMZI,
    UNKNOWN,
    Family,
    Image,
)
from kafkalab.audit.sources.compose.launch import Launch, in_container
from kafkalab.audit.sources.compose.mounted import MountedFile, mounted_file
from kafkalab.audit.sources.compose.node import ComposeNode, Dialect
from kafkalab.audit.sources.settings import secrets, usable
from kafkalab.audit.validation import refusal
from kafkalab.compose_reader.documents import shown
from kafkalab.compose_reader.service import Service
from kafkalab.compose_reader.text import Text
from kafkalab.spec.cluster import OFFSETS_RF, REPLICATION_DEFAULTS, TXN_MIN_ISR, TXN_RF, Role

_IDENTITY = {"node.id", "broker.id", "listeners", "advertised.listeners", "advertised.host.name"}
_BROKER_IMAGES = ("kafka", "confluent-local", "kafka-kraft")
_SAMPLE_PATH = re.compile(r"(?:.*/config|/etc/kafka)(/kraft)?/(server|broker|controller)\.properties")

# Kafka's sample server.properties, which is not the same as Kafka's defaults.
_SAMPLE = {OFFSETS_RF: "1", TXN_RF: "1", TXN_MIN_ISR: "1"}
_LOCALHOST = {ADVERTISED: "PLAINTEXT://localhost:9092"}
_ZOOKEEPER_SAMPLE = {"broker.id": "0", ZOOKEEPER_CONNECT: "localhost:2181"}
_SAMPLE_LISTENERS = {"broker": "PLAINTEXT://:9092", "controller": "CONTROLLER://:9093"}
_COMBINED = "broker,controller"


def _kraft_sample(roles: str, quorum: str = VOTERS) -> dict[str, str]:
    protocols = ",".join(f"{name}:{name}" for name in PROTOCOLS)
    return {
        ROLES: roles,
        "node.id": "2" if roles == "broker" else "1",
        quorum: "1@localhost:9093" if quorum == VOTERS else "localhost:9093",
        CONTROLLER_NAMES: "CONTROLLER",
        "listeners": ",".join(_SAMPLE_LISTENERS[role] for role in roles.split(",")),
        PROTOCOL_MAP: f"CONTROLLER:PLAINTEXT,{protocols}",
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


def kafka_node(service: Service, image: Image, launch: Launch) -> ComposeNode:
    reader = _Reader(service, image, launch)
    written = reader.settings()
    settings = usable(written)
    listed = settings["process.roles"].value if "process.roles" in settings else ""
    names = re.findall(r"\w+", listed or "")
    known: tuple[Role, ...] = ("broker", "controller")
    ids = [settings[key] for key in ("node.id", "broker.id") if key in settings]
    node_id = min(ids, key=lambda each: each.origin is Origin.IMAGE).number if ids else None
    why = reader.why_ignored
    ignored = [] if launch.opaque else variables.ignored(service, image.family, settings, why, launch.script)
    return ComposeNode(
        name=service.name,
        file=service.place.file,
        line=service.place.line,
        container=service,
        image=image,
        id=node_id if node_id is not None and node_id >= 0 else None,
        roles=tuple(role for role in known if role in names) or ("broker",),
        settings=settings,
        secrets=secrets(written),
        listeners=read_listeners(settings),
        dialect=reader.dialect,
        ignored=tuple(ignored),
        refusal=_refusal(written, image.kafka, reader.partial),
    )


def _refusal(settings: Mapping[str, Setting], kafka: str | None, partial: bool) -> Refusal | None:
    found = refusal(settings, kafka, partial=False)
    if found and partial:
        return refusal(settings, kafka, partial=True) or replace(found, certain=False)
    return found


class _Reader:
    """Lays the sources of settings over each other, weakest first.

    `partial` is whether one of the sources could not be read.
    """

    def __init__(self, service: Service, image: Image, launch: Launch) -> None:
        self._service, self._image, self._launch = service, image, launch
        self._family: Family = image.family
        self._place = service.place.file, service.place.line
        prefix = variables.prefix_of(service, self._family)
        self.dialect, self.partial = Dialect(prefix=prefix), False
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
            unknown = self._unknown(self._launch.opaque, self._launch.place)
            found |= {key: unknown[key] for key in unknown.keys() - self._launch.overrides.keys()}
        return found

    def _stock(self) -> dict[str, Setting]:
        service, family = self._service, self._family
        own = variables.mapped(service, family)
        found = self._defaults(_SAMPLE if family.from_sample else {})
        mounted = next(filter(None, (mounted_file(service, path) for path in family.base_files)), None)
        if family is UNKNOWN or family is STRIMZI:
            found = self._unknown_image()
        elif mounted:
            found = self._from_file(mounted)
            if family is BITNAMI:
                self.dialect = Dialect("file", file=mounted.file)
                self.why_ignored = "a mounted server.properties turns this image's variables off"
                return found
        elif family is APACHE and not own and not service.missing_env_files:
            found = self._defaults(_SAMPLE | _kraft_sample(_COMBINED) | _LOCALHOST)
        if family is BITNAMI:
            found |= self._bitnami(own)
        if family is DEBEZIUM:
            found = self._debezium() | found
        for missing in service.missing_env_files:
            found |= self._unknown(f"its env_file {shown(missing.path)} is missing", missing.place)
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
        if family in (CONFLUENT, APACHE, UNKNOWN):
            own = _binding_the_advertised(own)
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
            quorum = BOOTSTRAP if (self._image.kafka or "").startswith("4") else VOTERS
            shape = {} if ROLES in overrides else _ZOOKEEPER_SAMPLE
            if sample[2] != "server":
                shape = _kraft_sample(sample[2], quorum)
            elif sample[1] or quorum == BOOTSTRAP:
                shape = _kraft_sample(_COMBINED, quorum) | _LOCALHOST
            found = self._defaults(_SAMPLE | shape)
        else:
            found = self._unknown("the properties file that its command names cannot be read from here")
        return found | dict(self._launch.overrides)

    def _bitnami(self, own: Mapping[str, Setting]) -> dict[str, Setting]:
        found = {"sasl.enabled.mechanisms": Setting(None, Origin.UNKNOWN, *self._place)}
        if not self._image.is_from(3, 6):
            # Some builds of the older tags supply KRaft settings, and name the listener between brokers.
            self.partial |= ROLES in own
            if (
                "listeners" in own
                and "INTERNAL:" in (own["listeners"].value or "")
                and BETWEEN_PROTOCOL not in own
            ):
                found |= self._defaults({BETWEEN: "INTERNAL"})
        return found

    def _debezium(self) -> dict[str, Setting]:
        """NODE_ROLE picks one of the sample files. Before the tag 3.2, CLUSTER_ID is what turns KRaft on."""
        variable = self._service.variable
        if not variable("CLUSTER_ID") and (variable("ZOOKEEPER_CONNECT") or not self._image.is_from(3, 2)):
            return self._defaults({"node.id": "1"})
        roles = variable("NODE_ROLE") if variable("NODE_ROLE") in _SAMPLE_LISTENERS else _COMBINED
        return self._defaults(_kraft_sample(roles) | {"node.id": "1"})

    def _replaced_script(self) -> str | None:
        scripts = r"/etc/(confluent|kafka)/docker(/(run|configure|launch|kafka\.properties\.template))?"
        scripts += r"|/etc/kafka/kafka\.properties|/usr/bin/start-kafka\.sh|/opt/bitnami/scripts(/.*)?"
        return next(
            (mount.target for mount in self._service.mounts if re.fullmatch(scripts, mount.target)), None
        )

    def _unknown_image(self) -> dict[str, Setting]:
        image = self._service.image
        if image and image.unset:
            return self._unknown(f"its image needs ${image.unset[0]}, which is not set", unset=True)
        if not self._image.path:
            return self._unknown("its image is built here, so its defaults are not known")
        return self._unknown(f"the defaults of the image {self._image.path} are not known")

    def _from_file(self, mounted: MountedFile) -> dict[str, Setting]:
        if mounted.text is None:
            return self._unknown("the server.properties that it mounts cannot be read from here", mounted)
        return mounted.properties()

    def _defaults(self, values: Mapping[str, object], origin: Origin = Origin.IMAGE) -> dict[str, Setting]:
        return {key: Setting(str(value), origin, *self._place) for key, value in values.items()}

    def _unknown(
        self, why: str, place: Text | MountedFile | None = None, *, unset: bool = False
    ) -> dict[str, Setting]:
        self.partial = True
        place = place or self._service.image or self._service.place
        return dict.fromkeys(
            REPLICATION_DEFAULTS, Setting(None, Origin.UNKNOWN, place.file, place.line, why=why, unset=unset)
        )


def _binding_the_advertised(own: dict[str, Setting]) -> dict[str, Setting]:
    """With no KAFKA_LISTENERS, Confluent's and Apache's scripts bind every advertised port."""
    own = {key: each for key, each in own.items() if each.value != "" or key not in ("listeners", ADVERTISED)}
    if "listeners" in own or ADVERTISED not in own:
        return own
    advertised = own[ADVERTISED]
    bound = advertised.value and ",".join(
        f"{each.name}://:{each.port}" for each in addresses(advertised.value)
    )
    return own | {"listeners": replace(advertised, value=bound, origin=Origin.IMAGE, variable=None)}

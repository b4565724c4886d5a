"""The families of Kafka images: how each is recognised, what it starts from, and its Kafka version."""

import re
from dataclasses import dataclass

from kafkalab.spec import versions


@dataclass(frozen=True)
class Family:
    """`base_files` are the places where a mounted server.properties is used.

    `declared_volume` is a VOLUME of the image, which hides a mount on the folder above it.
    """

    name: str
    paths: tuple[str, ...] = ()
    from_sample: bool = False
    log_dir: str | None = None
    base_files: tuple[str, ...] = ()
    declared_volume: str | None = None


CONFLUENT = Family(
    "cp-kafka",
    ("cp-kafka", "cp-server", "cp-enterprise-kafka"),
    log_dir="/var/lib/kafka/data",
    declared_volume="/var/lib/kafka/data",
)
APACHE = Family(
    "apache",
    ("apache/kafka", "kafka-native"),
    log_dir="/tmp/kafka-logs",
    base_files=("/mnt/shared/config/server.properties",),
    declared_volume="/var/lib/kafka/data",
)
BITNAMI = Family(
    "bitnami",
    ("bitnami/kafka", "bitnamilegacy/kafka", "bitnamisecure/kafka", "soldevelo/kafka"),
    from_sample=True,
    log_dir="/bitnami/kafka/data",
    base_files=("/bitnami/kafka/config/server.properties", "/opt/bitnami/kafka/config/server.properties"),
)
WURSTMEISTER = Family(
    "wurstmeister",
    ("wurstmeister/kafka",),
    from_sample=True,
    log_dir="/kafka/kafka-logs-HOSTNAME",
    base_files=("/opt/kafka/config/server.properties",),
)
DEBEZIUM = Family(
    "debezium",
    ("debezium/kafka",),
    from_sample=True,
    log_dir="/kafka/data",
    base_files=("/kafka/config/server.properties", "/kafka/config/kraft/server.properties"),
    declared_volume="/kafka/data",
)
STRIMZI = Family("strimzi", ("strimzi/kafka",), log_dir="/tmp/kafka-logs")
UNKNOWN = Family("unknown")

_FAMILIES = (CONFLUENT, APACHE, BITNAMI, WURSTMEISTER, DEBEZIUM, STRIMZI)
# A tag with only a major version follows that line to its end.
_LAST_MINOR = {"0": "0.11", "1": "1.1", "2": "2.8", "3": "3.9"}
# Confluent Platform's major version: the Kafka major and minor that its x.0 shipped.
_CONFLUENT_LINES = {4: (1, 0), 5: (2, 0), 6: (2, 6), 7: (3, 0), 8: (4, 0)}
_CONFLUENT_3 = ("0.10.0", "0.10.1", "0.10.2", "0.11.0")
_VERSION = r"\d{1,4}(?:\.\d{1,4}){0,3}(?![\dA-Za-z])"


@dataclass(frozen=True)
class Image:
    path: str = ""
    tag: str = ""
    has_digest: bool = False

    @classmethod
    def parse(cls, reference: str) -> "Image":
        name, _, digest = reference.strip().partition("@")
        path, colon, tag = name.rpartition(":")
        if not colon or "/" in tag:
            path, tag = name, ""
        return cls(path.lower(), tag, bool(digest))

    def __str__(self) -> str:
        return f"{self.path}:{self.tag}" if self.tag else self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def family(self) -> Family:
        """By the end of the path, so that a mirror's copy counts."""
        return next((family for family in _FAMILIES if any(map(self.ends_with, family.paths))), UNKNOWN)

    @property
    def floats(self) -> bool:
        return not self.has_digest and (self.tag == "" or self.tag.startswith("latest"))

    def is_from(self, *version: int) -> bool | None:
        """Whether the tag is this version of the image or a later one; None when it does not tell."""
        if found := re.match(_VERSION, self.tag):
            # A short tag follows its line to the end.
            return versions.numbers(f"{found[0]}.999") >= version
        return True if self.floats or self.tag == "nightly" else None

    def ends_with(self, path: str) -> bool:
        return f"/{self.path}".endswith(f"/{path}")

    @property
    def kafka(self) -> str | None:
        """The version of Kafka inside, as far as the tag tells."""
        family = self.family
        if family is WURSTMEISTER and self.floats:
            return "2.8.1"
        before = {STRIMZI: r".*kafka-", WURSTMEISTER: r"(?:2\.1[0-3]-)?"}.get(family, "")
        found = re.match(f"{before}({_VERSION})", self.tag)
        if not found or family in (DEBEZIUM, UNKNOWN):
            return None
        return _of_confluent(found[1]) if family is CONFLUENT else _LAST_MINOR.get(found[1], found[1])


def _of_confluent(version: str) -> str | None:
    major, *rest = map(int, version.split("."))
    if not rest:
        return None
    if major == 3 and rest[0] < len(_CONFLUENT_3):
        return _CONFLUENT_3[rest[0]]
    if major not in _CONFLUENT_LINES:
        return None
    kafka_major, first_minor = _CONFLUENT_LINES[major]
    return f"{kafka_major}.{first_minor + rest[0]}"

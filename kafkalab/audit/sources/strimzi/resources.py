"""The resources in a set of manifests, and the values in them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from kafkalab import yaml_input
from kafkalab.audit.sources import templates
from kafkalab.audit.sources.strimzi.scalars import as_kubernetes_reads
from kafkalab.compose_reader.documents import entries, is_null, items, quoting_nothing, refuse, shown
from kafkalab.errors import suggest
from kafkalab.yaml_input import Place, Scalar, Table, Value

CLUSTER_LABEL = "strimzi.io/cluster"
_KINDS = ("Kafka", "KafkaNodePool", "KafkaTopic")
_WATCHED = ("spec", "entityOperator", "topicOperator", "watchedNamespace")


@dataclass(frozen=True)
class Resource:
    """A mapping of a manifest. Each method takes the keys that lead down to a value."""

    table: Value

    @property
    def kind(self) -> str:
        return self.text("kind")

    @property
    def name(self) -> str:
        return self.text("metadata", "name")

    @property
    def namespace(self) -> str:
        return self.text("metadata", "namespace")

    @property
    def cluster(self) -> str:
        return self.text("metadata", "labels", CLUSTER_LABEL)

    def get(self, *keys: str) -> Value | None:
        value: Value | None = self.table
        for depth, key in enumerate(keys):
            value = entries(value, ".".join(keys[:depth]) or "this entry").get(key)
        return None if is_null(value) else value

    def text(self, *keys: str) -> str:
        value = self.get(*keys)
        if value is not None and not isinstance(value, Scalar):
            refuse(value.place, f"{'.'.join(keys)} must be a single value", "check the indentation")
        if value and templates.has_mark(value.text):
            refuse(value.place, f"{'.'.join(keys)} is a template's placeholder", "render the template first")
        return value.text.strip() if value else ""

    def typed(self, *keys: str) -> str:
        """For a field that may be a number or a boolean."""
        text, value = self.text(*keys), self.get(*keys)
        return as_kubernetes_reads(value) if isinstance(value, Scalar) else text

    def texts(self, *keys: str) -> dict[str, str]:
        """A mapping of single values, such as labels."""
        return {name: self.text(*keys, name) for name in entries(self.get(*keys), ".".join(keys))}

    def number(self, *keys: str, least: int = 1) -> int | None:
        if not (text := self.typed(*keys)):
            return None
        if not re.fullmatch("[0-9]{1,5}", text) or int(text) < least:
            refuse(
                self.place(*keys), f"{'.'.join(keys)} is not a whole number from {least}", "write the number"
            )
        return int(text)

    def each(self, *keys: str) -> list["Resource"]:
        return list(map(Resource, items(self.get(*keys))))

    def place(self, *keys: str) -> Place:
        """Of the last of these keys that is written."""
        value, place = self.table, self.table.place
        for key in keys:
            if not isinstance(value, Table) or key not in value.entries:
                break
            place = value.keys[key]
            value = value.entries[key]
        return place

    def belongs_to(self, kafka: "Resource") -> bool:
        """A manifest with no namespace takes the one that it is applied to, which may be any."""
        watched = kafka.text(*_WATCHED) if self.kind == "KafkaTopic" else ""
        homes = {kafka.namespace, watched or kafka.namespace}
        return self.cluster == kafka.name and (not self.namespace or bool(homes & {"", self.namespace}))


def read_resources(texts: Mapping[Path, str]) -> list[Resource]:
    found: dict[tuple[str, ...], Resource] = {}
    for path, text in texts.items():
        with quoting_nothing():
            documents = yaml_input.parse_all(text, shown(path), large=True)
        for resource in (each for document in documents for each in _strimzi(Resource(document))):
            if not resource.name:
                refuse(resource.place("metadata"), f"this {resource.kind} has no name", "set metadata.name")
            key = resource.kind, resource.namespace, resource.name, resource.cluster
            if (first := found.setdefault(key, resource)) is not resource:
                message = f"the {resource.kind} {resource.name} is also at {first.place().file}:{first.place().line}"
                refuse(
                    resource.place(), message, "name only one of them; if one is a patch, render them first"
                )
    return list(found.values())


def _strimzi(resource: Resource) -> Iterator[Resource]:
    if not isinstance(resource.table, Table):
        return
    if resource.kind.endswith("List"):  # as `kubectl get -o yaml` prints several
        for item in resource.each("items"):
            yield from _strimzi(item)
    elif resource.kind == "Template" and any(any(_strimzi(each)) for each in resource.each("objects")):
        refuse(
            resource.place("kind"), "this is an OpenShift template", "oc process -f FILE | kafkalab audit -"
        )
    elif (version := resource.text("apiVersion")).startswith("kafka.strimzi.io/") or not version:
        # A resource that is passed over for a slip of the pen could hide a failure.
        kind = normalize("NFKC", resource.kind).lower()
        spellings = {each.lower(): each for each in _KINDS}
        if resource.kind in _KINDS:
            yield resource
        elif version and ((near := get_close_matches(kind, spellings, cutoff=0.85)) or not kind):
            meant = spellings[near[0]] if near else ""
            refuse(resource.place("kind"), "Strimzi has no such kind", suggest(meant, _KINDS))

"""Each of Strimzi's pods as a node."""

from collections.abc import Mapping
from dataclasses import dataclass

from kafkalab.audit.findings import manifest_line
from kafkalab.audit.nodes import RACK, ROLES, Node, Setting
from kafkalab.audit.sources.settings import usable
from kafkalab.audit.sources.strimzi.config import kafka_config, setting_at
from kafkalab.audit.sources.strimzi.groups import Group, kafka_version
from kafkalab.audit.validation import refusal


@dataclass(frozen=True, kw_only=True)
class StrimziNode(Node):
    """`config` is the file that holds its Kafka resource."""

    config: str

    def written(self, setting: str, value: str) -> tuple[str, str]:
        return f"spec.kafka.config of {self.config}", manifest_line(self.config, setting, value)


def nodes_of(group: Group, kraft: bool, racks: Mapping[str, Setting]) -> list[Node]:
    """The operator hands out the ids, so the files do not tell them."""
    place = group.spec.place("replicas")
    written = {} if "zookeeper" in group.roles else kafka_config(group.kafka)
    settings, refused = usable(written), refusal(written, kafka_version(group.kafka), partial=True)
    if kraft:
        settings[ROLES] = setting_at(group.spec, ("roles",), ",".join(group.roles))
    return [
        StrimziNode(
            name=pod,
            id=None,
            roles=group.roles,
            settings=settings | ({RACK: racks[pod]} if racks else {}),
            file=place.file,
            line=place.line,
            refusal=refused,
            config=group.kafka.place().file,
        )
        for pod in group.pods
    ]

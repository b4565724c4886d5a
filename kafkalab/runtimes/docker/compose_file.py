"""A blueprint as the compose file that a Kafka user would have written."""

import json
import os
from collections.abc import Mapping

from kafkalab.runtimes.credentials import Credentials
from kafkalab.runtimes.docker import secured
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint
from kafkalab.spec import versions
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.directories import directory_id, founders
from kafkalab.spec.settings import Wiring, own_settings, property_text, shared_settings, zookeeper_timing

LABEL = "kafkalab.lab"
KAFKA_IMAGE = "apache/kafka:{version}"
# Confluent Platform 7.9 is Kafka 3.9. Apache's image cannot run ZooKeeper mode.
ZOOKEEPER_MODE_IMAGE = "confluentinc/cp-kafka:7.9.6"
ZOOKEEPER_IMAGE = "confluentinc/cp-zookeeper:7.9.6"
UI_IMAGE = "ghcr.io/kafbat/kafka-ui:v1.5.0"

KAFKA_DATA = "/var/lib/kafka/data"
ZOOKEEPER_DATA = {"data": "/var/lib/zookeeper/data", "log": "/var/lib/zookeeper/log"}
# Inside a container.
PORTS = {"client": 9092, "controller": 9093, "internal": 19092, "observer": 29092, "zookeeper": 2181}

_THEMES = {
    "cluster": "How the nodes find each other, and buffers that fit a small heap.",
    "replication": "Controllers need these too: they create topics, and decide who may lead.",
    "timers": "Failures are noticed in seconds. Leave this block out for Kafka's own timers.",
    "logging": "Fencing and elections show in `docker logs`. Apache's image would write them only to files.",
    "security": "What the listener for clients asks of them. The other listeners are plain text.",
    "jvm": "Small JVMs that start quickly, and that notice when a peer's address changes.",
}
_JVM = {
    "KAFKA_HEAP_OPTS": "-Xms32m -Xmx256m",
    "KAFKA_JVM_PERFORMANCE_OPTS": (
        "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=5 -XX:MetaspaceSize=64m "
        "-Dsun.net.inetaddr.ttl=1"
    ),
}
_DNS = (
    "# Docker would ask the host's DNS server for a stopped node's name. If that is slow, the quorum stalls.",
    "x-dns: &dns",
    '  dns_opt: ["ndots:1"]',
    '  dns_search: ["."]',
)


def port_purposes(node: NodeSpec) -> list[str]:
    """What a node publishes on the host."""
    return [name for role in node.roles for name in (("client", "observer") if role == "broker" else (role,))]


def forwarded_port_purposes(node: NodeSpec) -> list[str]:
    """With a forwarder on the advertised client port, the engine publishes a private one."""
    return [*port_purposes(node), "client.private"] if node.is_broker else port_purposes(node)


def image_of(blueprint: Blueprint, node: NodeSpec) -> str:
    version = blueprint.spec.version_of(node)
    if "zookeeper" in node.roles:
        image = blueprint.zookeeper_image or ZOOKEEPER_IMAGE
    else:
        default = ZOOKEEPER_MODE_IMAGE if _knows_zookeeper(blueprint.spec, node) else KAFKA_IMAGE
        image = blueprint.images.get(version) or blueprint.image or default
    return image.replace("{version}", version)


def container_bootstrap(blueprint: Blueprint) -> str:
    return ",".join(f"{node.name}:{PORTS['internal']}" for node in blueprint.spec.brokers)


def render(blueprint: Blueprint, credentials: Credentials | None = None) -> str:
    spec = blueprint.spec
    blocks = _themes(blueprint, spec.brokers[0], credentials)
    lines = [
        f"# {spec.summary}. Written by `kafkalab render`.",
        "#   start:            docker compose up --wait",
        f"#   from the host:    {blueprint.bootstrap}",
        f"#   from a container: {container_bootstrap(blueprint)}",
        "#   remove:           docker compose down -v",
        *(secured.client_notes(blueprint, credentials) if credentials else ()),
        f"name: {_quoted(f'kafkalab-{blueprint.name}')}",
    ]
    for theme, variables in blocks.items():
        lines += ["", f"# {_THEMES[theme]}", f"x-{theme}: &{theme}", *_entries(variables, 2)]
    lines += ["", *_DNS, "", "services:"]
    for node in sorted(spec.nodes, key=lambda node: node.is_broker):
        lines += [*_service(blueprint, node, blocks, credentials), ""]
    # A file with no token runs with no kafkalab, which would make the user itself.
    if credentials and spec.sasl_mechanism not in (None, "PLAIN") and not blueprint.token:
        lines += [*_scram_user(blueprint, credentials), ""]
    if blueprint.ui_port:
        lines += [*_ui(blueprint), ""]
    lines.append("volumes:")
    for node in spec.nodes:
        lines += [f"  {volume}: {{{_labels(blueprint)}}}" for volume in volumes_of(node)]
    lines += ["", "networks:", f"  default: {{{_labels(blueprint)}}}"]
    return "\n".join(lines) + "\n"


def _knows_zookeeper(spec: ClusterSpec, node: NodeSpec) -> bool:
    """A migrated cluster keeps its image until it is upgraded."""
    return bool(spec.zookeepers or spec.migration) and spec.version_of(node) == versions.LAST_WITH_ZOOKEEPER


def _quorum_addresses(spec: ClusterSpec) -> dict[str, str]:
    groups = {"zookeeper": spec.zookeepers, "controller": spec.controllers}
    return {node.name: f"{node.name}:{PORTS[role]}" for role, nodes in groups.items() for node in nodes}


def _themes(
    blueprint: Blueprint, node: NodeSpec, credentials: Credentials | None
) -> dict[str, dict[str, str]]:
    spec = blueprint.spec
    themes = shared_settings(spec, node, _quorum_addresses(spec))
    blocks = {theme: _variables(settings) for theme, settings in themes.items() if settings} | {"jvm": _JVM}
    if node.votes or spec.store_of(node) == "kraft":
        blocks["cluster"] = {"CLUSTER_ID": blueprint.cluster_id, **blocks["cluster"]}
    if not _knows_zookeeper(spec, node):
        blocks["logging"] = {"KAFKA_LOG4J_LOGGERS": _loggers(spec.version_of(node))}
    if credentials and node.is_broker:
        blocks["security"] = _variables(credentials.for_brokers(spec))
    return blocks


def _voter_command(spec: ClusterSpec, node: NodeSpec) -> list[str]:
    """Apache's image formats only for a static quorum. So its start script is replaced by the same three steps."""
    config, identity = "/opt/kafka/config/server.properties", f"{KAFKA_DATA}/meta.properties"
    if node.disk:
        fields = f"version=1 cluster.id=$CLUSTER_ID node.id={node.id} directory.id={node.disk}"
        formatting = f"printf '%s\\n' {fields} >{identity}"
    else:
        formatting = (
            f"/opt/kafka/bin/kafka-storage.sh format --cluster-id=$CLUSTER_ID --config={config}"
            f" --initial-controllers={founders(spec, _quorum_addresses(spec))}"
        )
    script = [
        "# This writes the settings, and then fails to format.",
        "/opt/kafka/bin/kafka-run-class.sh kafka.docker.KafkaDockerWrapper setup \\",
        "  --default-configs-dir /etc/kafka/docker --mounted-configs-dir /mnt/shared/config \\",
        "  --final-configs-dir /opt/kafka/config >/dev/null 2>&1 || true",
        f"if ! grep -qs directory.id={directory_id(node)} {identity}; then",
        f"  rm -rf {KAFKA_DATA}/*",
        f"  {formatting}",
        "fi",
        f"exec /opt/kafka/bin/kafka-server-start.sh {config}",
    ]
    head = ["    command:", "      - bash", "      - -ec", "      - |"]
    return [*head, *(f"        {line.replace('$', '$$')}" for line in script)]


def _loggers(version: str) -> str:
    """From 4.0 a logger that is named here replaces Kafka's own, and so writes where the root logger does.

    Kafka 3.9's stays apart from the root, and has to name the console: `INFO,stdout`. The image splits the variable
    at commas and copies each part into a properties file, so that comma is written as an escape.
    """
    level = "INFO" if versions.numbers(version) >= (4,) else r"INFO\u002cstdout"
    return f"org.apache.kafka.controller={level},state.change.logger={level}"


def _service(
    blueprint: Blueprint,
    node: NodeSpec,
    blocks: Mapping[str, Mapping[str, str]],
    credentials: Credentials | None,
) -> list[str]:
    if "zookeeper" in node.roles:
        anchors, variables, serves = ["jvm"], _zookeeper(blueprint, node), "zookeeper"
    else:
        # A block that is not the same for this node is written out.
        themes = _themes(blueprint, node, credentials)
        anchors = [theme for theme, block in themes.items() if blocks.get(theme) == block]
        variables = {
            k: v for theme, block in themes.items() if theme not in anchors for k, v in block.items()
        }
        variables |= _kafka(blueprint, node)
        serves = "internal" if node.is_broker else "controller"
    lines = [
        f"  {node.name}:",
        f"    image: {_quoted(image_of(blueprint, node))}",
        f"    hostname: {node.name}",
        "    <<: *dns",
        f"    {_labels(blueprint)}",
    ]
    needs = [voter.name for voter in blueprint.spec.quorum if not voter.is_broker]
    if node.is_broker and needs:
        lines.append(f"    depends_on: [{', '.join(needs)}]")
    if node.votes and blueprint.spec.dynamic:
        lines += _voter_command(blueprint.spec, node)
    lines.append("    ports:")
    for purpose in port_purposes(node):
        own = blueprint.ports[node.name]
        private = own.get(f"{purpose}.private")
        outside = f"{LOOPBACK}:{private}" if private else f"{blueprint.bind_host}:{own[purpose]}"
        mapping = f"{outside}:{PORTS[purpose]}"
        comment = (
            "" if purpose == "client" else "  # kafkalab watches through this one, which no fault touches"
        )
        lines.append(f"      - {_quoted(mapping)}{comment}")
    return [
        *lines,
        "    environment:",
        f"      <<: [{', '.join(f'*{anchor}' for anchor in anchors)}]",
        *_entries(variables, 6),
        "    volumes:",
        *(f"      - {volume}:{path}" for volume, path in volumes_of(node).items()),
        "    healthcheck:",
        f'      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/{PORTS[serves]}"]',
        "      interval: 5s",
        "      retries: 36",
        "    stop_grace_period: 30s",
    ]


def _kafka(blueprint: Blueprint, node: NodeSpec) -> dict[str, str]:
    advertised = {}
    # Apache's image refuses a pure controller that has advertised listeners.
    if node.is_broker:
        advertised["INTERNAL"] = f"{node.name}:{PORTS['internal']}"
        for purpose in ("client", "observer"):
            advertised[purpose.upper()] = f"{blueprint.host}:{blueprint.ports[node.name][purpose]}"
    names = [*advertised, "CONTROLLER"] if node.votes else list(advertised)
    listeners = {name: f":{PORTS[name.lower()]}" for name in names}
    if node.votes and blueprint.spec.dynamic:  # the quorum stores this address, and that script does not run
        advertised["CONTROLLER"] = _quorum_addresses(blueprint.spec)[node.name]
    return _variables(own_settings(blueprint.spec, node, Wiring(listeners, advertised, KAFKA_DATA)))


def _zookeeper(blueprint: Blueprint, node: NodeSpec) -> dict[str, str]:
    timing = zookeeper_timing(blueprint.spec)
    variables = {
        "SERVER_ID": node.id,
        "CLIENT_PORT": PORTS["zookeeper"],
        "TICK_TIME": timing["tickTime"],
        "INIT_LIMIT": timing["initLimit"],
        "SYNC_LIMIT": timing["syncLimit"],
        "ADMIN_ENABLE_SERVER": "false",
    }
    if len(blueprint.spec.zookeepers) > 1:
        variables["SERVERS"] = ";".join(f"{server.name}:2888:3888" for server in blueprint.spec.zookeepers)
    return {f"ZOOKEEPER_{name}": str(value) for name, value in variables.items()}


def _ui(blueprint: Blueprint) -> list[str]:
    variables = {
        "KAFKA_CLUSTERS_0_NAME": blueprint.name,
        "KAFKA_CLUSTERS_0_BOOTSTRAPSERVERS": container_bootstrap(blueprint),
    }
    return [
        "  ui:",
        f"    image: {_quoted(os.environ.get('KAFKALAB_UI_IMAGE') or UI_IMAGE)}",
        f"    {_labels(blueprint)}",
        "    ports:",
        f"      - {_quoted(f'{blueprint.bind_host}:{blueprint.ui_port}:8080')}",
        "    environment:",
        *_entries(variables, 6),
    ]


def _scram_user(blueprint: Blueprint, credentials: Credentials) -> list[str]:
    spec = blueprint.spec
    script = secured.scram_script(spec.sasl_mechanism or "", credentials, container_bootstrap(blueprint))
    return [
        "  scram-user:",
        f"    image: {_quoted(image_of(blueprint, spec.brokers[0]))}",
        f"    {_labels(blueprint)}",
        f"    depends_on: [{', '.join(node.name for node in spec.brokers)}]",
        '    entrypoint: ["bash", "-c"]',
        f"    command: [{_quoted(script)}]",
        "    healthcheck:",
        '      test: ["CMD", "test", "-e", "/tmp/done"]',
        "      interval: 5s",
        "      retries: 36",
        "    stop_signal: SIGKILL",
    ]


def volumes_of(node: NodeSpec) -> dict[str, str]:
    paths = ZOOKEEPER_DATA if "zookeeper" in node.roles else {"data": KAFKA_DATA}
    return {f"{node.name}-{kind}": path for kind, path in paths.items()}


def _labels(blueprint: Blueprint) -> str:
    return f"labels: {{{LABEL}: {_quoted(blueprint.name)}}}"


def _variables(settings: Mapping[str, str]) -> dict[str, str]:
    """The images copy a variable's value into a properties file as it is."""
    spelling = str.maketrans({".": "_", "_": "__", "-": "___"})
    return {
        f"KAFKA_{key.translate(spelling).upper()}": property_text(value) for key, value in settings.items()
    }


def _entries(variables: Mapping[str, str], indent: int) -> list[str]:
    return [f"{' ' * indent}{name}: {_quoted(value)}" for name, value in variables.items()]


def _quoted(text: str) -> str:
    return json.dumps(text.replace("$", "$$"))

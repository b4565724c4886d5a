"""A blueprint as the compose file that a Kafka user would have written."""

import json
import os
from collections.abc import Mapping

from kafkalab.runtimes.credentials import Credentials
from kafkalab.runtimes.docker import secured
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint
from kafkalab.spec import versions
from kafkalab.spec.cluster import NodeSpec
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
    if "zookeeper" in node.roles:
        image = blueprint.zookeeper_image or ZOOKEEPER_IMAGE
    else:
        image = blueprint.image or (ZOOKEEPER_MODE_IMAGE if blueprint.spec.uses_zookeeper else KAFKA_IMAGE)
    return image.replace("{version}", blueprint.spec.kafka)


def container_bootstrap(blueprint: Blueprint) -> str:
    return ",".join(f"{node.name}:{PORTS['internal']}" for node in blueprint.spec.brokers)


def render(blueprint: Blueprint, credentials: Credentials | None = None) -> str:
    spec = blueprint.spec
    port = PORTS["zookeeper" if spec.uses_zookeeper else "controller"]
    themes = shared_settings(spec, {node.name: f"{node.name}:{port}" for node in spec.quorum})
    blocks = {theme: _variables(settings) for theme, settings in themes.items() if settings} | {"jvm": _JVM}
    if not spec.uses_zookeeper:
        blocks["cluster"] = {"CLUSTER_ID": blueprint.cluster_id, **blocks["cluster"]}
        blocks["logging"] = {"KAFKA_LOG4J_LOGGERS": _loggers(spec.kafka)}
    if credentials:
        blocks["security"] = _variables(credentials.for_brokers(spec))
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
        anchors = [theme for theme in blocks if node.is_broker or theme != "security"]
        lines += [*_service(blueprint, node, anchors), ""]
    # A file with no token runs with no kafkalab, which would make the user itself.
    if credentials and spec.sasl_mechanism not in (None, "PLAIN") and not blueprint.token:
        lines += [*_scram_user(blueprint, credentials), ""]
    if blueprint.ui_port:
        lines += [*_ui(blueprint), ""]
    lines.append("volumes:")
    for node in spec.nodes:
        lines += [f"  {volume}: {{{_labels(blueprint)}}}" for volume in _volumes(node)]
    lines += ["", "networks:", f"  default: {{{_labels(blueprint)}}}"]
    return "\n".join(lines) + "\n"


def _loggers(version: str) -> str:
    """From 4.0 a logger that is named here replaces Kafka's own, and so writes where the root logger does.

    Kafka 3.9's stays apart from the root, and has to name the console: `INFO,stdout`. The image splits the variable
    at commas and copies each part into a properties file, so that comma is written as an escape.
    """
    level = "INFO" if versions.numbers(version) >= (4,) else r"INFO\u002cstdout"
    return f"org.apache.kafka.controller={level},state.change.logger={level}"


def _service(blueprint: Blueprint, node: NodeSpec, anchors: list[str]) -> list[str]:
    if "zookeeper" in node.roles:
        anchors, variables, serves = ["jvm"], _zookeeper(blueprint, node), "zookeeper"
    else:
        variables, serves = _kafka(blueprint, node), "internal" if node.is_broker else "controller"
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
        *(f"      - {volume}:{path}" for volume, path in _volumes(node).items()),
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
    if len(blueprint.spec.quorum) > 1:
        variables["SERVERS"] = ";".join(f"{server.name}:2888:3888" for server in blueprint.spec.quorum)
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


def _volumes(node: NodeSpec) -> dict[str, str]:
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

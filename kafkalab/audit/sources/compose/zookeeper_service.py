"""Whether a service is a ZooKeeper server, and its zoo.cfg in each image's dialect."""

import re
from dataclasses import replace

from kafkalab.audit.nodes import Origin, Setting
from kafkalab.audit.sources.compose.images import Image
from kafkalab.audit.sources.compose.launch import Launch, in_container
from kafkalab.audit.sources.compose.mounted import mounted_file
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.variables import from_text
from kafkalab.compose_reader.service import Service

SERVERS = "servers"

_IDS = ("ZOOKEEPER_SERVER_ID", "ZOO_MY_ID", "ZOO_SERVER_ID", "SERVER_ID")
_PORTS = ("ZOOKEEPER_CLIENT_PORT", "ZOO_PORT_NUMBER", "ZOO_PORT")
_CONFIG_FILES = (
    "/conf/zoo.cfg",
    "/opt/bitnami/zookeeper/conf/zoo.cfg",
    "/bitnami/zookeeper/conf/zoo.cfg",
    "/zookeeper/conf/zoo.cfg",
)
# The end of an image's path: where it keeps its data, and the variable that lists its ensemble.
_IMAGES = {
    "cp-zookeeper": ("/var/lib/zookeeper/data", "ZOOKEEPER_SERVERS"),
    "bitnami/zookeeper": ("/bitnami/zookeeper/data", "ZOO_SERVERS"),
    "bitnamilegacy/zookeeper": ("/bitnami/zookeeper/data", "ZOO_SERVERS"),
    "soldevelo/zookeeper": ("/bitnami/zookeeper/data", "ZOO_SERVERS"),
    "wurstmeister/zookeeper": ("/opt/zookeeper-3.4.13/data", ""),
    "debezium/zookeeper": ("/zookeeper/data", ""),
    "zookeeper": ("/data", "ZOO_SERVERS"),
}


def runs_zookeeper(service: Service, image: Image, launch: Launch) -> bool:
    if launch.kind in ("zookeeper", "kafka", "tool"):
        return launch.kind == "zookeeper"
    markers = {"ZOOKEEPER_CLIENT_PORT", *_IDS[:3]} & service.environment.keys() - service.from_env_files
    return image.name.endswith("zookeeper") or (bool(markers) and "kafka" not in image.name)


def zookeeper_node(service: Service, image: Image, launch: Launch) -> ComposeNode:
    """Its `servers` setting lists the ensemble's entries, space-separated, whatever the image's way."""
    place = service.place
    known = next((_IMAGES[path] for path in _IMAGES if image.ends_with(path)), None)
    settings = {"clientPort": Setting("2181", Origin.IMAGE, place.file, place.line)}
    if known or launch.properties:
        data = known[0] if known else "/tmp/zookeeper"
        settings["dataDir"] = Setting(data, Origin.IMAGE, place.file, place.line)
    sources = {
        "myid": _IDS,
        "clientPort": _PORTS,
        "dataDir": ("ZOOKEEPER_DATA_DIR", "ZOO_DATA_DIR"),
        SERVERS: known[1:] if known else ("ZOOKEEPER_SERVERS", "ZOO_SERVERS"),
    }
    for key, names in () if launch.properties else sources.items():
        for name in filter(service.environment.__contains__, names):
            settings[key] = from_text(service.environment[name], name)
    count = service.variable("SERVER_COUNT")
    if image.ends_with("debezium/zookeeper") and re.fullmatch("[2-9]", count):
        servers = " ".join(f"zookeeper-{n}:2888:3888" for n in range(1, int(count) + 1))
        settings[SERVERS] = replace(
            from_text(service.environment["SERVER_COUNT"], "SERVER_COUNT"), value=servers
        )
    settings |= _from_file(service, launch)
    port = settings["clientPort"].number
    myid = settings["myid"].number if "myid" in settings else None
    listed = settings[SERVERS].value if SERVERS in settings else None
    # The official image gives each server's client port after a semicolon.
    if listed and (own := re.search(rf"server\.{myid}=[^\s;]+;(?:\S+:)?([0-9]{{1,5}})\b", listed)):
        port = int(own[1])
    return ComposeNode(
        name=service.name,
        id=myid,
        roles=("zookeeper",),
        settings=settings,
        file=place.file,
        line=place.line,
        container=service,
        image=image,
        client_port=port,
    )


def servers_variable(image: Image) -> str:
    """What this image calls the list of an ensemble's servers."""
    return next((_IMAGES[path][1] for path in _IMAGES if image.ends_with(path)), "") or "list of servers"


def ensemble(node: ComposeNode) -> list[tuple[str, int, bool]]:
    """Each listed server's host and peer port, and whether it only observes."""
    entries = re.finditer(
        r"(?<![\w.-])([\w.-]+):([0-9]{1,5}):[0-9]{1,5}(:observer)?", node.value(SERVERS) or ""
    )
    return [(entry[1], int(entry[2]), bool(entry[3])) for entry in entries]


def _from_file(service: Service, launch: Launch) -> dict[str, Setting]:
    paths = [in_container(launch.properties, "/opt/kafka")] if launch.properties else _CONFIG_FILES
    mounted = next(filter(None, (mounted_file(service, path) for path in paths)), None)
    if (launch.properties and launch.opaque) or (mounted and mounted.text is None):
        why = launch.opaque or "the configuration that it mounts cannot be read from here"
        return {SERVERS: Setting(None, Origin.UNKNOWN, launch.place.file, launch.place.line, why=why)}
    if not mounted:
        return {}
    written = mounted.properties()
    found = {key: written[key] for key in ("clientPort", "dataDir") if key in written}
    servers = {key: each for key, each in written.items() if re.fullmatch(r"server\.\d+", key)}
    listed = " ".join(f"{key}={each.value}" for key, each in servers.items())
    first = next(iter(servers.values()), Setting("", Origin.USER, mounted.file, mounted.line))
    return found | {SERVERS: replace(first, value=listed)}

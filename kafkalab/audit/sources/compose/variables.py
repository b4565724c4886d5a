"""How each image turns environment variables into Kafka settings, and which ones it passes over."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from kafkalab.audit.misspelling import WATCHED, meant_by
from kafkalab.audit.nodes import UNCLEAN, VOTERS, ZOOKEEPER_CONNECT, Origin, Setting
from kafkalab.audit.sources.compose.images import BITNAMI, DEBEZIUM, UNKNOWN, WURSTMEISTER, Family
from kafkalab.compose_reader.service import Service
from kafkalab.compose_reader.text import Text
from kafkalab.spec.cluster import MIN_ISR

# Bitnami's start script copies these from KAFKA_X over KAFKA_CFG_X.
_BITNAMI_ALIASES = frozenset(WATCHED) - {MIN_ISR, UNCLEAN, "broker.rack", "controller.listener.names"}
_NOT_SETTINGS = re.compile(
    r"KAFKA_(\w*_OPTS|OPTS|VERSION|HOME|(TOOLS_)?LOG4J_\w+|JMX_\w+|CREATE_TOPICS\w*|\w+_COMMAND)"
)
# Shell commands whose output becomes a setting when the container starts.
_COMMANDS = {
    "BROKER_ID_COMMAND": "broker.id",
    "KAFKA_BROKER_ID_COMMAND": "broker.id",
    "KAFKA_NODE_ID_COMMAND": "node.id",
    "KAFKA_CONTROLLER_QUORUM_VOTERS_COMMAND": VOTERS,
    "RACK_COMMAND": "broker.rack",
    "HOSTNAME_COMMAND": "advertised.host.name",
    "PORT_COMMAND": "advertised.port",
}
# Debezium's start script overwrites the KAFKA_ variables of these.
_DEBEZIUM_SETS = ("broker.id", "node.id", ZOOKEEPER_CONNECT, "log.dirs")
_DEBEZIUM_NAMES = {
    "BROKER_ID": "node.id",
    "NODE_ID": "node.id",
    "ZOOKEEPER_CONNECT": ZOOKEEPER_CONNECT,
    "ADVERTISED_HOST_NAME": "advertised.host.name",
    "ADVERTISED_PORT": "advertised.port",
}


@dataclass(frozen=True)
class Ignored:
    """A variable that was meant to set `setting`, and does not. If it is `outranked`, no other spelling would."""

    variable: str
    setting: str
    why: str
    place: Text
    outranked: bool


def setting_name(variable: str) -> str:
    """`_` is a dot, `__` an underscore and `___` a hyphen."""
    name = variable.removeprefix("KAFKA_").removeprefix("CFG_").lower()
    return name.replace("_", ".").replace("...", "-").replace("..", "_")


def variable_name(prefix: str, setting: str, family: Family = UNKNOWN) -> str:
    if family is DEBEZIUM and setting in _DEBEZIUM_SETS[:3]:
        return "ZOOKEEPER_CONNECT" if setting == ZOOKEEPER_CONNECT else "NODE_ID"
    return prefix + setting.upper().replace("_", "__").replace("-", "___").replace(".", "_")


def prefix_of(service: Service, family: Family) -> str:
    """An unknown image is taken to speak the dialect that the file speaks to it."""
    like_bitnami = family is UNKNOWN and any(name.startswith("KAFKA_CFG_") for name in service.environment)
    return "KAFKA_CFG_" if family is BITNAMI or like_bitnami else "KAFKA_"


def from_text(text: Text, variable: str) -> Setting:
    if text.unset:
        why = f"{variable} needs ${text.unset[0]}, which is not set"
        return Setting(None, Origin.UNKNOWN, text.file, text.line, variable, why, unset=True)
    if re.search(r"_\{\w+_COMMAND\}", text.value):
        return _from_command(text, variable)
    return Setting(text.value.strip(), Origin.USER, text.file, text.line, variable)


def mapped(service: Service, family: Family) -> dict[str, Setting]:
    """The settings that the image's own start script makes of the environment."""
    prefix, environment = prefix_of(service, family), service.environment
    found = {}
    for variable, text in environment.items():
        wrong_dialect = prefix == "KAFKA_" and variable.startswith("KAFKA_CFG_")
        if variable.startswith(prefix) and not wrong_dialect and not _NOT_SETTINGS.fullmatch(variable):
            found[setting_name(variable)] = from_text(text, variable)
    names: Mapping[str, str] = {}
    if prefix == "KAFKA_CFG_":
        names = {variable_name("KAFKA_", setting): setting for setting in _BITNAMI_ALIASES}
    elif family is DEBEZIUM:
        names = _DEBEZIUM_NAMES
        found = {key: each for key, each in found.items() if key not in _DEBEZIUM_SETS}
    found |= {names[name]: from_text(environment[name], name) for name in names if name in environment}
    if family in (BITNAMI, WURSTMEISTER, UNKNOWN):
        for variable in _COMMANDS.keys() & environment.keys():
            if family is BITNAMI or _COMMANDS[variable] not in found:
                found[_COMMANDS[variable]] = _from_command(environment[variable], variable)
    return found


def ignored(
    service: Service, family: Family, settings: Mapping[str, Setting], why_not: str, script: str
) -> list[Ignored]:
    """Variables that look like a watched setting and have no effect. `why_not` is the image's reason."""
    used = {setting.variable for setting in settings.values()} | set(re.findall(r"\$\{?(\w+)", script))
    prefix, found = prefix_of(service, family), []
    for variable, text in service.environment.items():
        if not variable.upper().startswith("KAFKA_") or _NOT_SETTINGS.fullmatch(variable):
            continue
        name, outranked = setting_name(variable.upper()), False
        if name in WATCHED and variable not in used:
            in_force = settings.get(name)
            why = why_not
            if in_force and in_force.variable and variable.startswith(prefix) and prefix == "KAFKA_CFG_":
                why, outranked = f"{in_force.variable} wins over it", True
            elif family is DEBEZIUM and name in _DEBEZIUM_SETS:
                # The script takes each of the others from a variable with no prefix.
                why, outranked = f"this image's start script sets {name} itself", name == "log.dirs"
        elif meant := meant_by(name):
            name, in_force, why = meant, settings.get(meant), f"Kafka has no setting {name}"
        else:
            continue
        if not (in_force and in_force.origin is Origin.USER and in_force.value == text.value.strip()):
            found.append(Ignored(variable, name, why, text, outranked))
    return found


def _from_command(text: Text, variable: str) -> Setting:
    why = f"{variable} is worked out by a shell command when the container starts"
    return Setting(None, Origin.UNKNOWN, text.file, text.line, variable, why)

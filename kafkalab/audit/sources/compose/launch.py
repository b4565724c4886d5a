"""What a service's entrypoint and command start. The text is only searched: nothing is ever run."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from kafkalab.audit.nodes import Origin, Setting
from kafkalab.audit.sources.compose.mounted import mounted_file
from kafkalab.compose_reader.service import Service
from kafkalab.compose_reader.text import Text, expand

_STOCK = re.compile(
    r"/etc/(confluent|kafka)/docker/(run|launch)|(/opt/bitnami/scripts/kafka)?/run\.sh|(.*/)?start-kafka\.sh"
)
_IMAGE_SCRIPT = re.compile(
    r"/opt/bitnami/scripts/.*|/(docker-|app-|__cacert_)?entrypoint\.sh|/etc/\w+/docker/.*"
)
_KAFKA = re.compile(r"(.*/)?kafka-server-start(\.sh)?")
_ZOOKEEPER = re.compile(r"(.*/)?(zookeeper-server-start(\.sh)?|zkServer\.sh)")
_TOOL = re.compile(r"(.*/)?((kafka|connect|zookeeper)-[a-z-]+(\.sh)?|cub|sleep|tail|wait-for(-it)?\.sh)")
_SERVER_FILE = re.compile(
    r"(?<![\w./-])(-c +|--config[ =]+)?[\w./-]*(server|kafka|broker|controller)\.properties"
)
_MAX_SCRIPTS = 8


@dataclass(frozen=True)
class Launch:
    """`stock` is the image's own start script; `kafka` and `zookeeper` start a server on `properties`.

    `assigned` holds the variables that a script sets, and `opaque` says why its effect cannot be known.
    """

    kind: Literal["stock", "kafka", "zookeeper", "tool", "other"]
    place: Text
    properties: str = ""
    overrides: Mapping[str, Setting] = field(default_factory=dict, repr=False)
    assigned: frozenset[str] = frozenset()
    opaque: str = ""
    script: str = field(default="", repr=False)


def is_stock(service: Service) -> bool:
    """Whether the image's own start script runs, with nothing before it."""
    return [word.value for word in service.words] in ([], ["start"])  # the second is Debezium's default


def read_launch(service: Service) -> Launch:
    if is_stock(service):
        return Launch("stock", service.place)
    words = service.words
    place = words[-1]
    script, opaque = _with_mounted_scripts(" ".join(word.value for word in words), service)
    # A /run.sh that the file mounts is the user's own, not Bitnami's.
    own = {"/run.sh"} if mounted_file(service, "/run.sh") else set()
    tokens = [token for token in _tokens(script) if token not in own]
    assigned = frozenset(re.findall(r"(?<![\w.${])([A-Z_][A-Z0-9_]*)=", script))
    assigned |= frozenset(re.findall(r"\bunset +(\w+)", script))
    server_files = sum(not found[1] for found in _SERVER_FILE.finditer(script))
    for position, token in enumerate(tokens):
        if _KAFKA.fullmatch(token) and "/docker/configure" not in script:
            properties, *rest = [word for word in tokens[position + 1 :] if word != "-daemon"] or [""]
            written = sum(word == properties for word in tokens) - sum(
                flag in ("-c", "--config") and word == properties for flag, word in pairwise(tokens)
            )
            if written > 1:
                opaque = opaque or "its command rewrites the properties file"
            if any(word.startswith("$") for word in rest):
                opaque = opaque or "its command takes arguments from a variable"
            overrides = _overrides(rest, service, assigned, words)
            return Launch("kafka", place, properties, overrides, assigned, opaque, script)
    if any(_STOCK.fullmatch(token) or _KAFKA.fullmatch(token) for token in tokens):
        if server_files > any(map(_KAFKA.fullmatch, tokens)):
            opaque = opaque or "its command rewrites the properties file"
        return Launch("stock", place, assigned=assigned, opaque=opaque, script=script)
    for position, token in enumerate(tokens):
        if _ZOOKEEPER.fullmatch(token):
            properties = next(
                (word for word in tokens[position:] if word.endswith((".properties", ".cfg"))), ""
            )
            if properties and tokens.count(properties) > 1:
                opaque = opaque or "its command rewrites the properties file"
            return Launch("zookeeper", place, properties, opaque=opaque, script=script)
    if not opaque and any(map(_TOOL.fullmatch, tokens)):
        return Launch("tool", place, script=script)
    return Launch(
        "other", place, opaque=opaque or "its command replaces the image's start script", script=script
    )


def in_container(path: str, home: str) -> str:
    return posixpath.normpath(posixpath.join(home, path))


def _tokens(script: str) -> list[str]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        return [word.strip("'\"") for word in re.split(r"[\s;&|<>]+", script)]


def _with_mounted_scripts(command: str, service: Service) -> tuple[str, str]:
    """The command with the text of the mounted scripts that it names, and why one could not be read."""
    texts, seen, opaque = [_without_comments(command)], set(), ""
    for text in texts:
        tokens = _tokens(text)
        for before, token in pairwise(["", *tokens]):
            sourced = before in ("source", ".") and "/" in token
            if not (sourced or re.fullmatch(r"\S+\.(ba)?sh", token)) or token in seen:
                continue
            seen.add(token)
            mounted = mounted_file(service, in_container(token, "/"))
            if mounted and mounted.text is not None and len(texts) <= _MAX_SCRIPTS:
                texts.append(_without_comments(mounted.text))
            elif mounted or not any(
                known.fullmatch(token) for known in (_STOCK, _IMAGE_SCRIPT, _TOOL, _ZOOKEEPER)
            ):
                opaque = "its command runs a script that cannot be read from here"
    return " ;\n".join(texts), opaque


def _without_comments(script: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", script).replace("\\\n", " ")


def _overrides(
    tokens: list[str], service: Service, assigned: frozenset[str], words: Sequence[Text]
) -> dict[str, Setting]:
    variables = {name: text.value for name, text in service.environment.items() if not text.unset}
    found = {}
    for before, token in pairwise(["", *tokens]):
        if before != "--override" and not token.startswith("--override="):
            continue
        key, _, raw = token.removeprefix("--override=").partition("=")
        place = next((word for word in words if f"{key}=" in word.value), words[-1])
        used = re.findall(r"\$\{?(\w+)", raw)
        text = expand(raw, place.file, place.line, variables)
        by_shell = assigned.intersection(used) or "$(" in raw or "`" in raw
        variable = used[0] if re.fullmatch(r"\$\{?\w+\}?", raw) and used[0] in service.environment else None
        if variable:
            place = service.environment[variable]
        if by_shell or text.refusal or text.unset or (place.unset and not text.value):
            why = "its --override is worked out when the container starts"
            found[key] = Setting(None, Origin.UNKNOWN, place.file, place.line, variable, why)
        else:
            found[key] = Setting(text.value.strip(), Origin.USER, place.file, place.line, variable)
    return found

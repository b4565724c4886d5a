"""A node that is a container of a Compose service."""

import re
from dataclasses import dataclass, field
from typing import Literal

from kafkalab.audit.nodes import Listener, Node
from kafkalab.audit.sources.compose.images import Image
from kafkalab.audit.sources.compose.variables import Ignored, variable_name
from kafkalab.compose_reader.service import Service


@dataclass(frozen=True)
class Dialect:
    """Where a node takes a new setting: its environment, its command, or a mounted properties file."""

    through: Literal["environment", "command", "file"] = "environment"
    prefix: str = "KAFKA_"
    file: str = ""


@dataclass(frozen=True, kw_only=True)
class ComposeNode(Node):
    container: Service = field(repr=False)
    image: Image
    listeners: tuple[Listener, ...] = ()
    client_port: int | None = None
    dialect: Dialect = Dialect()
    ignored: tuple[Ignored, ...] = ()

    @property
    def service(self) -> str:
        return self.container.name

    @property
    def published(self) -> dict[int, int | None]:
        """Container port to host port; None where the engine picks. Of several, the advertised one."""
        if self.container.network_mode == "host":
            bound = [self.client_port, *(listener.port for listener in self.listeners)]
            return {port: port for port in bound if port}
        advertised = {(listener.port, listener.advertised_port) for listener in self.listeners}
        ports = [port for port in self.container.ports if port.protocol == "tcp"]
        ports.sort(key=lambda port: ((port.container, port.host) in advertised, port.host is not None))
        return {port.container: port.host for port in ports}

    def image_is_from(self, *version: int) -> bool | None:
        return None if self.container.image and self.container.image.unset else self.image.is_from(*version)

    def written(self, setting: str, value: str) -> tuple[str, str]:
        through = self.dialect.through
        # A variable that sets it now would win over a new one, or is the one that the command reads.
        variable = self.settings[setting].variable if setting in self.settings else None
        if through == "file":
            return self.dialect.file, f"{setting}={value}"
        if through == "command" and not variable:
            return through, f"--override {setting}={value}"
        if not variable or variable.endswith("_COMMAND"):
            variable = variable_name(self.dialect.prefix, setting, self.image.family)
        return "environment", environment_line(self.container, variable, value)


def environment_line(service: Service, variable: str, value: str) -> str:
    """One variable, in the style of the service's `environment`."""
    value = value.replace("$", "$$")
    text = f"{variable}={value}" if service.lists_environment else value
    if not re.fullmatch(r"[\w/]([\w.,:/@=;+-]*\w)?", text) or text.lower() in ("true", "false", "null"):
        text = "'" + text.replace("'", "''") + "'"
    return f"- {text}" if service.lists_environment else f"{variable}: {text}"

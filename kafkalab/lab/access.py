"""How clients get into a lab, in each form that they take it. A secured lab keeps this in owner-only files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from kafkalab.errors import LabError
from kafkalab.paths import write_whole
from kafkalab.runtimes.credentials import FOLDER
from kafkalab.spec.security import Security

_OWN, _AUTHORITY, _PROPERTIES = f"{FOLDER}/client.json", f"{FOLDER}/ca.pem", f"{FOLDER}/client.properties"
_VARIABLES = ("security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location")


@dataclass(frozen=True)
class Access:
    """`folder` is the lab's. `security` is None for plain text."""

    folder: Path
    security: Security | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(folder, Security(**json.loads((folder / _OWN).read_bytes())))
        except (FileNotFoundError, ValueError, TypeError):
            raise LabError(
                f"the lab's client settings, {folder / _OWN}, are missing or damaged",
                f"give an attached project --command-config again, or run `kafkalab down --name {folder.name}`",
            ) from None

    def save(self, bootstrap: str) -> None:
        assert self.security
        (self.folder / FOLDER).mkdir(mode=0o700, exist_ok=True)
        files = {
            _AUTHORITY: self.security.trusted_certificates,
            _PROPERTIES: self.security.java_properties(bootstrap),
            _OWN: json.dumps(asdict(self.security)),
        }
        for name, text in files.items():
            if text:
                write_whole(self.folder / name, text, private=True)

    @property
    def properties_file(self) -> Path | None:
        return self.folder / _PROPERTIES if self.security else None

    def librdkafka_settings(self) -> dict[str, str]:
        """The authority is named by its file, which more libraries take than its text."""
        settings = self.security.librdkafka_settings() if self.security else {}
        if settings.pop("ssl.ca.pem", None):
            settings["ssl.ca.location"] = str(self.folder / _AUTHORITY)
        return settings

    def variables(self) -> dict[str, str]:
        """For a user's program."""
        settings = {"security.protocol": "PLAINTEXT", **self.librdkafka_settings()}
        found = {
            f"KAFKA_{key.replace('.', '_').upper()}": settings[key] for key in _VARIABLES if key in settings
        }
        return found | ({"KAFKALAB_CLIENT_PROPERTIES": str(self.properties_file)} if self.security else {})

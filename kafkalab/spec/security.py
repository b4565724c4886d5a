"""What a client needs to get into a listener."""

from dataclasses import dataclass, field
from typing import Self

from kafkalab.spec.settings import property_text


@dataclass(frozen=True)
class ClientCredentials:
    """How a token is got from an OAuth issuer. With `encoded`, the id and the secret are sent URL-encoded."""

    url: str = field(repr=False)
    client_id: str
    secret: str = field(repr=False)
    scope: str | None = None
    extensions: tuple[tuple[str, str], ...] = ()
    encoded: bool = False
    trusted_certificates: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Iam:
    """A login to Amazon MSK, as a `role` if there is one, or else with a `profile` or the usual AWS credentials."""

    profile: str | None = None
    role: str | None = None
    session: str = "kafkalab"


@dataclass(frozen=True)
class Security:
    """Certificates and the key are PEM text, and the key is not encrypted.

    With no `trusted_certificates` the system's authorities are trusted.
    """

    protocol: str = "PLAINTEXT"
    mechanism: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    trusted_certificates: str | None = field(default=None, repr=False)
    client_certificate: str | None = field(default=None, repr=False)
    client_key: str | None = field(default=None, repr=False)
    check_hostname: bool = True
    check_certificate: bool = True
    # For the mechanism OAUTHBEARER, which only kafkalab's own connections speak.
    token: ClientCredentials | Iam | None = None

    @property
    def uses_tls(self) -> bool:
        return self.protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.protocol.startswith("SASL")

    def librdkafka_settings(self) -> dict[str, str]:
        settings: dict[str, str | None] = {"security.protocol": self.protocol}
        if self.uses_sasl:
            settings["sasl.mechanism"] = self.mechanism
            settings["sasl.username"] = self.username
            settings["sasl.password"] = self.password
        if self.uses_tls:
            settings["ssl.ca.pem"] = self.trusted_certificates
            settings["ssl.certificate.pem"] = self.client_certificate
            settings["ssl.key.pem"] = self.client_key
            if not self.check_hostname:
                settings["ssl.endpoint.identification.algorithm"] = "none"
            if not self.check_certificate:
                settings["enable.ssl.certificate.verification"] = "false"
        return {key: value for key, value in settings.items() if value is not None}

    def java_properties(self, bootstrap: str) -> str:
        """A client.properties that needs no other file."""
        settings: dict[str, str | None] = {"bootstrap.servers": bootstrap, "security.protocol": self.protocol}
        if self.uses_sasl and self.mechanism:
            login = f"username={_jaas_text(self.username)} password={_jaas_text(self.password)}"
            settings["sasl.mechanism"] = self.mechanism
            settings["sasl.jaas.config"] = f"{login_module(self.mechanism)} required {login};"
        if self.uses_tls:
            settings["ssl.truststore.type"] = self.trusted_certificates and "PEM"
            settings["ssl.truststore.certificates"] = self.trusted_certificates
            settings["ssl.keystore.type"] = self.client_key and "PEM"
            settings["ssl.keystore.certificate.chain"] = self.client_certificate
            settings["ssl.keystore.key"] = self.client_key
            settings["ssl.endpoint.identification.algorithm"] = None if self.check_hostname else ""
        lines = (f"{key}={property_text(value)}\n" for key, value in settings.items() if value is not None)
        return "".join(lines).replace("\\u000a", "\\n")


class Endpoint(tuple[str, int]):
    """An `Address` that carries the security of its listener. It unpacks and compares as the bare pair.

    It is `distant` if a connection takes so long to open that it is worth keeping.
    """

    security: Security | None
    distant: bool

    def __new__(
        cls, address: tuple[str, int], security: Security | None = None, distant: bool = False
    ) -> Self:
        endpoint = super().__new__(cls, address)
        endpoint.security, endpoint.distant = security, distant
        return endpoint


def login_module(mechanism: str) -> str:
    kind = "Plain" if mechanism == "PLAIN" else "Scram"
    return f"org.apache.kafka.common.security.{kind.lower()}.{kind}LoginModule"


def _jaas_text(text: str | None) -> str:
    return '"{}"'.format((text or "").replace("\\", "\\\\").replace('"', '\\"'))

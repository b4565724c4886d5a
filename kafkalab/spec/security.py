"""What a client needs to get into a listener."""

from dataclasses import dataclass, field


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

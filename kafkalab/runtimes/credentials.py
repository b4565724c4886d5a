"""A secured lab's own certificate authority and password, and the settings that give them to a broker."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from kafkalab.errors import LabError
from kafkalab.paths import write_whole
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.masking import new_password
from kafkalab.spec.security import Security, login_module

USER = "app"
# In a lab's folder.
FOLDER = "security"
BROKER_PEM = f"{FOLDER}/broker.pem"
_FILE = f"{FOLDER}/credentials.json"


@dataclass(frozen=True, repr=False)
class Credentials:
    """All but the password is PEM text. Every broker has the same certificate. A stored format."""

    password: str
    authority: str
    authority_key: str
    certificate: str
    key: str

    def for_clients(self, spec: ClusterSpec) -> Security:
        user, password = (USER, self.password) if spec.sasl_mechanism else (None, None)
        trusted = self.authority if spec.uses_tls else None
        return Security(spec.security_protocol, spec.sasl_mechanism, user, password, trusted)

    def for_brokers(self, spec: ClusterSpec) -> dict[str, str]:
        """Keys go inline, so that a container needs no mount. Kafka hides all of these in its log."""
        settings = {}
        if spec.uses_tls:
            settings["ssl.keystore.type"] = "PEM"
            settings["ssl.keystore.key"] = " ".join(self.key.split())
            settings["ssl.keystore.certificate.chain"] = " ".join(self.certificate.split())
        if mechanism := spec.sasl_mechanism:
            users = f' user_{USER}="{self.password}"' if mechanism == "PLAIN" else ""
            settings["sasl.enabled.mechanisms"] = mechanism
            settings[f"{mechanism.lower()}.sasl.jaas.config"] = f"{login_module(mechanism)} required{users};"
        return {f"listener.name.client.{key}": value for key, value in settings.items()}


def issue(host: str, kept: Credentials | None = None) -> Credentials:
    """The authority and the password are those of `kept`. The certificate is new, since the host may be."""
    import trustme
    from cryptography.hazmat.primitives import serialization

    if kept:
        authority = trustme.CA.from_pem(kept.authority.encode(), kept.authority_key.encode())
    else:
        authority = trustme.CA(organization_name="kafkalab")
    leaf = authority.issue_cert(
        *dict.fromkeys([host, "127.0.0.1", "localhost"]), organization_name="kafkalab"
    )
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,  # the only one that Kafka reads
        serialization.NoEncryption(),
    )
    blobs = (authority.cert_pem, authority.private_key_pem, leaf.cert_chain_pems[0])
    texts = [blob.bytes().decode() for blob in blobs]
    return Credentials(kept.password if kept else new_password(), texts[0], texts[1], texts[2], key.decode())


def provide(lab_folder: Path, host: str) -> Credentials:
    """For a lab that is about to start, anew or on kept data."""
    credentials = issue(host, load(lab_folder) if (lab_folder / _FILE).exists() else None)
    (lab_folder / FOLDER).mkdir(mode=0o700, exist_ok=True)
    write_whole(lab_folder / _FILE, json.dumps(asdict(credentials)), private=True)
    write_whole(lab_folder / BROKER_PEM, credentials.key + credentials.certificate, private=True)
    return credentials


def load(lab_folder: Path) -> Credentials:
    try:
        return Credentials(**json.loads((lab_folder / _FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        raise LabError(
            f"the lab's password and keys, {lab_folder / _FILE}, are missing or damaged",
            f"remove the lab with `kafkalab down --name {lab_folder.name}`",
        ) from None

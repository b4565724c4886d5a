"""Certificates and keys from JKS, PKCS12 and PEM stores. The content tells which, as it does for Java."""

import hashlib
import io
import re
import textwrap
import warnings
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12

from kafkalab import yaml_input

_JKS, _JCEKS = b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce"
_PEM = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)
_SHA1 = 20


class Unreadable(Exception):
    """Its text goes on from the store's name, and holds no secret."""


@dataclass(frozen=True)
class Store:
    """With a key, the key's own certificate comes first."""

    certificates: list[x509.Certificate]
    key: PrivateKeyTypes | None = field(default=None, repr=False)

    def certificates_pem(self) -> str:
        return "".join(item.public_bytes(serialization.Encoding.PEM).decode() for item in self.certificates)

    def key_pem(self) -> str:
        assert self.key
        return self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode()


def read_store(data: bytes, password: str | None, key_password: str | None, *, with_key: bool) -> Store:
    """Without `with_key` it is a trust store, whose keys stay locked."""
    if data.startswith(_JCEKS):
        raise Unreadable("is a JCEKS store: convert it to PKCS12 with `keytool -importkeystore`")
    try:
        with warnings.catch_warnings(action="ignore"):  # about old certificates, which Java takes
            if data.startswith(_JKS):
                return _jks(data, password, key_password or password, with_key)
            if b"-----BEGIN" in data.replace(b"\0", b""):
                return _pem(yaml_input.decode(data, "a PEM file"), key_password or password, with_key)
            if data.startswith(b"\x30"):
                return _der(data, password)
    except (ValueError, IndexError, UnsupportedAlgorithm, x509.InvalidVersion):
        raise Unreadable("is damaged") from None
    raise Unreadable("is not JKS, PKCS12 or PEM")


def _pem(text: str, password: str | None, with_key: bool) -> Store:
    certificates, key = [], None
    for label, body in _PEM.findall(text.replace("\\n", "\n")):
        if "Proc-Type" not in body:  # in a properties file the lines are joined
            body = "\n{}\n".format("\n".join(textwrap.wrap(re.sub(r"[\s\\]", "", body), 64)))
        block = f"-----BEGIN {label}-----{body}-----END {label}-----\n".encode()
        if label == "CERTIFICATE":
            certificates.append(x509.load_pem_x509_certificate(block))
        elif label.endswith("PRIVATE KEY") and with_key:
            locked = b"ENCRYPTED" in block
            try:
                key = serialization.load_pem_private_key(block, (password or "").encode() if locked else None)
            except (ValueError, TypeError):
                raise Unreadable(_LOCKED_KEY if locked else "has a damaged key") from None
    return Store(certificates, key)


_LOCKED_KEY = "has a key that ssl.key.password does not open"
_LOCKED_STORE = "does not open: its password is wrong or missing, or it is damaged"


def _der(data: bytes, password: str | None) -> Store:
    try:
        key, own, others = pkcs12.load_key_and_certificates(data, password.encode() if password else None)
    except ValueError:
        try:
            return Store([x509.load_der_x509_certificate(data)])
        except ValueError:
            raise Unreadable(_LOCKED_STORE) from None
    return Store([own, *others] if own else others, key)


def _jks(data: bytes, password: str | None, key_password: str | None, with_key: bool) -> Store:
    """Java checks a store's password only if it is given one."""
    if password and _sha1(password, b"Mighty Aphrodite" + data[:-_SHA1]) != data[-_SHA1:]:
        raise Unreadable(_LOCKED_STORE)
    stream = io.BytesIO(data[8:])

    def number(size: int) -> int:
        if len(found := stream.read(size)) < size:
            raise ValueError
        return int.from_bytes(found)

    def certificate() -> x509.Certificate:
        stream.read(number(2))  # its type
        return x509.load_der_x509_certificate(stream.read(number(4)))

    trusted = []
    for _ in range(number(4)):
        has_key = number(4) == 1
        stream.read(number(2) + 8)  # its alias and date
        if not has_key:
            trusted.append(certificate())
            continue
        locked = stream.read(number(4))
        chain = [certificate() for _ in range(number(4))]
        if with_key:
            return Store(chain, _jks_key(locked, key_password or ""))
        trusted += chain[:1]
    return Store(trusted)


def _jks_key(info: bytes, password: str) -> PrivateKeyTypes:
    """`info` is DER: an algorithm, then a salt, the key XORed with a chain of SHA-1 digests, and a checksum."""

    def content(der: bytes) -> bytes:
        return der[2 + (der[1] & 0x7F if der[1] & 0x80 else 0) :]

    fields = content(info)
    locked = content(fields[2 + fields[1] :])
    digest, body, pad = locked[:_SHA1], locked[_SHA1:-_SHA1], b""
    while len(pad) < len(body):
        pad += (digest := _sha1(password, digest))
    key = bytes(a ^ b for a, b in zip(body, pad, strict=False))
    if _sha1(password, key) != locked[-_SHA1:]:
        raise Unreadable(_LOCKED_KEY)
    return serialization.load_der_private_key(key, None)


def _sha1(password: str, data: bytes) -> bytes:
    return hashlib.sha1(password.encode("utf-16-be") + data).digest()

"""The file that Kafka's tools take as `--command-config`, in Java's spelling or librdkafka's.

No error quotes a line of it, since any line may hold a password.
"""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import javaproperties

from kafkalab import yaml_input
from kafkalab.cluster.jaas import read_login
from kafkalab.cluster.key_stores import Store, Unreadable, read_store
from kafkalab.errors import InputError, Problem, suggest
from kafkalab.spec.flags import MECHANISMS, PROTOCOLS
from kafkalab.spec.security import ClientCredentials, Iam, Security

# These show in the mechanism, the login module or a handler. IAM can also ride on OAuth.
_IAM, _OAUTH, _KERBEROS = r"AWS_MSK_IAM|\.msk\.auth\.iam\.", "OAUTHBEARER", "GSSAPI|Krb5LoginModule"
_OF_OAUTH = "sasl.oauthbearer."
_ONLY_JAVA = re.compile(r"^\s*(sasl\.jaas\.|ssl\.truststore\.|ssl\.keystore\.(type|key|cert))", re.M | re.I)
_ONLY_LIBRDKAFKA = re.compile(
    r"^\s*(sasl\.(username|password|mechanisms|oauthbearer\.(method|client\.id))|ssl\.(ca|certificate|key)\.location)\s*=",
    re.M | re.I,
)
_NEXT_SETTING = re.compile(r"(ssl|sasl|security)\.[a-z.]+\s*=", re.I)
_HANDLERS = ("sasl.client.callback.handler.class", "sasl.login.callback.handler.class")
_JAAS = "sasl.jaas.config"
_JAAS_FORM = f'write it as {_JAAS}=….PlainLoginModule required username="…" password="…";'
_LARGEST_STORE = 16 << 20
_BLANKS = "".join(map(chr, range(33)))  # what Java trims


def read_security(path: Path) -> Security:
    """Like Kafka, it ignores the settings that the file's `security.protocol` has no use for."""
    file = _File(path)
    protocol = (file.get("security.protocol") or "PLAINTEXT").upper()
    if protocol not in PROTOCOLS:
        raise file.error("security.protocol", "security.protocol is unknown", suggest(protocol, PROTOCOLS))
    security = Security(protocol)
    if security.uses_sasl:
        security = _with_login(security, file)
    return _with_certificates(security, file) if security.uses_tls else security


class _File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values: dict[str, str] = {}
        self._lines: dict[str, int] = {}
        data = yaml_input.read_bytes(path)
        text, line = yaml_input.as_text(data, str(path)), 1
        if _ONLY_LIBRDKAFKA.search(text) and not _ONLY_JAVA.search(text):
            text = text.replace("\\", "\\\\")  # librdkafka's tools know no escapes
        elif b"\0" not in data:  # UTF-16 is no file that Java can read, so it is taken as it was meant
            # Java reads Latin-1 whatever the file was saved as, and that decides the password that it sends.
            text = re.sub("\r\n?", "\n", data.removeprefix(codecs.BOM_UTF8).decode("latin-1"))
        try:
            for entry in javaproperties.parse(text):
                if isinstance(entry, javaproperties.KeyValue):
                    key = entry.key.lower()
                    self._values[key], self._lines[key] = entry.value.strip(_BLANKS), line
                line += entry.source.count("\n")
        except javaproperties.InvalidUEscapeError:
            message = "Java cannot read this entry: \\u is not followed by four hexadecimal digits"
            raise InputError([Problem(message, str(path), line, fix="write a backslash as \\\\")]) from None

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def first(self, *keys: str) -> str | None:
        """The first of these spellings that has a value."""
        return next((key for key in keys if self._values.get(key)), None)

    def get(self, key: str | None) -> str | None:
        value = self._values.get(key or "")
        if key and value and "config.providers" in self and re.search(r"\$\{\w+:.*\}", value):
            raise self.error(key, f"{key} comes from a config provider", "write the value itself")
        # Errors quote a path or a user's name, so neither may hold the setting that follows it.
        if key and value and key.endswith((".location", ".username")) and _NEXT_SETTING.search(value):
            fix = "give each setting a line of its own, and remove any \\ from the end of this one"
            raise self.error(key, f"{key} runs on into another setting", fix)
        return value or None

    def store(
        self, key: str, password: str | None = None, *, with_key: bool = False, value: str = ""
    ) -> Store:
        """What a setting holds, or the file or the folder of files that it names."""
        value = value or self.get(key) or ""
        what = f"{key}, {value}," if key.endswith(".location") and "-----" not in value else key
        try:
            data = self._bytes(value) if key.endswith(".location") else value.encode()
            return read_store(data, password, self.get("ssl.key.password"), with_key=with_key)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "it is no path"
            raise self.error(key, f"{what} cannot be read: {reason}", "check the path") from None
        except Unreadable as error:
            raise self.error(key, f"{what} {error}") from None

    def error(self, key: str | None, message: str, fix: str = "") -> InputError:
        return InputError([Problem(message, str(self._path), self._lines.get(key or "", 1), fix=fix)])

    def _bytes(self, name: str) -> bytes:
        # Kafka looks from the working folder. A file that came with its stores has them beside it.
        names = [name]
        with suppress(UnicodeError):
            names.append(name.encode("latin-1").decode())  # a path in a UTF-8 file, as it was typed
        paths = [
            folder / os.path.expanduser(each) for each in names for folder in (Path(), self._path.parent)
        ]
        path = next(filter(Path.exists, paths), paths[0])
        if path.is_dir():
            return b"\n".join(item.read_bytes() for item in sorted(path.iterdir()) if item.is_file())
        with path.open("rb") as file:
            return file.read(_LARGEST_STORE)


def _with_login(security: Security, file: _File) -> Security:
    key = file.first("sasl.mechanism", "sasl.mechanisms")
    mechanism, jaas = (file.get(key) or "").upper(), file.get(_JAAS)
    module = jaas.split()[0] if jaas else ""
    signs = " ".join([mechanism or module, *(file.get(handler) or "" for handler in _HANDLERS)])
    if not mechanism and file.first("sasl.kerberos.service.name"):
        signs = "GSSAPI"
    if re.search(_KERBEROS, signs, re.IGNORECASE):
        fix = f"use a listener that takes a client certificate, OAuth, or one of {', '.join(MECHANISMS)}"
        raise file.error(key or _JAAS, "kafkalab cannot log in with Kerberos", fix)
    if re.search(f"{_IAM}|{_OAUTH}", signs, re.IGNORECASE):
        # MSK takes the token of Amazon's signer under OAUTHBEARER, whichever mechanism the file names.
        options = _options(file)
        token = _iam(options) if re.search(_IAM, signs, re.IGNORECASE) else _oauth(file, options, key)
        return replace(security, mechanism=_OAUTH, token=token)
    if not mechanism and module.endswith("PlainLoginModule"):
        mechanism = "PLAIN"
    if mechanism not in MECHANISMS:
        message = f"sasl.mechanism is {'unknown' if mechanism else 'missing'}"
        raise file.error(key or "security.protocol", message, suggest(mechanism, MECHANISMS))
    username, password = file.get("sasl.username"), file.get("sasl.password")
    if jaas:
        options = _options(file)
        if options.get("tokenauth", "").lower() == "true":
            raise file.error(_JAAS, "kafkalab cannot log in with a delegation token", "use a user's password")
        username, password = options.get("username"), options.get("password")
    if not username or not password:
        raise file.error(
            _JAAS if jaas else key,
            f"{mechanism} needs a {'password' if username else 'user name'}, and the file has none",
            f"{_JAAS_FORM} or set sasl.username and sasl.password",
        )
    return replace(security, mechanism=mechanism, username=username, password=password)


def _options(file: _File) -> dict[str, str]:
    """Those of the login module, if there is one."""
    if not (jaas := file.get(_JAAS)):
        return {}
    if not (login := read_login(jaas)):
        fix = f"{_JAAS_FORM} and end each line but its last with \\"
        raise file.error(_JAAS, f"{_JAAS} is not a login module with its options", fix)
    return login[1]


def _iam(options: Mapping[str, str]) -> Iam:
    session = options.get("awsRoleSessionName", Iam.session)
    return Iam(options.get("awsProfileName"), options.get("awsRoleArn"), session)


def _oauth(file: _File, options: Mapping[str, str], where: str | None) -> ClientCredentials:
    """Each value is looked for as Java 4.1, librdkafka, older Java and Strimzi's client spell it."""

    def value(what: str, settings: Sequence[str], *in_module: str, needed: bool = True) -> str:
        found = file.get(file.first(*(_OF_OAUTH + each for each in settings)))
        if not (found := found or next(filter(None, map(options.get, in_module)), "")) and needed:
            fix = f"set {_OF_OAUTH}{settings[0]}. Of OAuth's grants, kafkalab has only that of client credentials"
            raise file.error(where or _JAAS, f"OAuth needs {what}, and the file has none", fix)
        return found

    url = value("a token endpoint", ["token.endpoint.url"], "oauth.token.endpoint.uri")
    if not re.fullmatch(
        r"https?://([\w.-]+|\[[0-9a-f:]+\])(:[0-9]{1,4}|:[1-5][0-9]{4}|:6[0-4][0-9]{3})?([/?][!-~]*)?",
        url,
        re.I,
    ):
        raise file.error(
            f"{_OF_OAUTH}token.endpoint.url", "the token endpoint is no http or https URL of a host"
        )
    listed = value("", ["extensions"], needed=False).split(",")
    extensions = {
        name.strip(): text.strip() for name, _, text in (each.partition("=") for each in listed) if name
    }
    extensions |= {
        name.removeprefix("extension_"): text
        for name, text in options.items()
        if name.startswith("extension_")
    }
    if not all(re.fullmatch("[A-Za-z]+", name) and text.isprintable() for name, text in extensions.items()):
        raise file.error(_JAAS, "an OAuth extension is not NAME=VALUE", "its name has only letters")
    return ClientCredentials(
        url,
        value("a client's id", ["client.credentials.client.id", "client.id"], "clientId", "oauth.client.id"),
        value(
            "a client's secret",
            ["client.credentials.client.secret", "client.secret"],
            "clientSecret",
            "oauth.client.secret",
        ),
        value("", ["scope"], "scope", "oauth.scope", needed=False) or None,
        tuple(extensions.items()),
        value("", ["header.urlencode"], needed=False).lower() == "true",
        _issuers_authority(file, options),
    )


def _issuers_authority(file: _File, options: Mapping[str, str]) -> str | None:
    """An issuer has a trust store of its own. With none, the system's authorities are trusted."""
    if key := file.first("https.ca.pem", "https.ca.location"):
        return None if file.get(key) == "probe" else file.store(key).certificates_pem()
    for prefix in ("ssl.truststore.", "oauth.ssl.truststore."):
        if place := options.get(f"{prefix}location"):
            return file.store(
                f"{prefix}location", options.get(f"{prefix}password"), value=place
            ).certificates_pem()
    return None


def _with_certificates(security: Security, file: _File) -> Security:
    key = file.first(
        "ssl.truststore.certificates", "ssl.truststore.location", "ssl.ca.pem", "ssl.ca.location"
    )
    if key and file.get(key) != "probe":  # librdkafka's word for the system's authorities
        trusted = file.store(key, file.get("ssl.truststore.password"))
        if not trusted.certificates:
            raise file.error(key, f"{key} holds no certificate", "give it that of the brokers' authority")
        security = replace(security, trusted_certificates=trusted.certificates_pem())
    if own := _own_certificate(file):
        security = replace(security, client_certificate=own.certificates_pem(), client_key=own.key_pem())
    algorithm = "ssl.endpoint.identification.algorithm"
    unchecked = algorithm in file and (file.get(algorithm) or "").lower() in ("", "none", '""', "''")
    verification = (file.get("enable.ssl.certificate.verification") or "").lower()
    return replace(
        security, check_hostname=not unchecked, check_certificate=verification not in ("false", "f", "0")
    )


def _own_certificate(file: _File) -> Store | None:
    key = file.first("ssl.keystore.key", "ssl.keystore.location", "ssl.key.pem", "ssl.key.location")
    chain = file.first("ssl.keystore.certificate.chain", "ssl.certificate.pem", "ssl.certificate.location")
    if not (key := key or chain):
        return None
    store = file.store(key, file.get("ssl.keystore.password"), with_key=True)
    if not store.key:
        pem = (file.get("ssl.keystore.type") or "").upper() == "PEM"
        if key == "ssl.keystore.location" and not (chain or pem):
            return None  # Java takes such a store, and sends no certificate
        raise file.error(key, f"{key} holds no private key", "a client certificate needs its key")
    certificates = file.store(chain).certificates if chain else store.certificates
    own = [item for item in certificates if item.public_key() == store.key.public_key()]
    if not own:
        raise file.error(chain or key, f"no certificate goes with the key in {key}", "give the key's own")
    return Store([own[0], *(item for item in certificates if item != own[0])], store.key)

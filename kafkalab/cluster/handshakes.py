"""Getting into a secured listener, and saying why that failed."""

import math
import socket
import ssl
import tempfile
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from kafka.net.sasl.plain import SaslMechanismPlain
from kafka.net.sasl.scram import SaslMechanismScram
from kafka.protocol.sasl import SaslAuthenticateRequest, SaslHandshakeRequest

from kafkalab.cluster import tokens
from kafkalab.errors import LabError, UsageError
from kafkalab.spec.ports import Address
from kafkalab.spec.security import ClientCredentials, Iam, Security

# How a TLS server answers what is not TLS. As the start of a Kafka frame it would announce 352 MB.
TLS_ALERT = b"\x15\x03"
_UNSUPPORTED_SASL_MECHANISM = 33
_WRONG_NAME = (62, 64)  # OpenSSL's codes for a host name and an IP address that a certificate lacks
_ALERTS_ABOUT_US = ("CERTIFICATE", "UNKNOWN_CA", "ACCESS_DENIED")


class NotAdmitted(LabError):
    """The listener and the client's security settings do not go together, so trying again cannot help."""


class WrongCredentials(NotAdmitted):
    """The broker refused the password, or the client's certificate."""


class UntrustedCertificate(NotAdmitted):
    """The broker's certificate is from an unknown authority, out of date, or for another host."""


class WrongProtocol(NotAdmitted):
    """The listener has another security protocol, or other SASL mechanisms."""


def start_tls(plain: socket.socket, address: Address, security: Security) -> ssl.SSLSocket:
    return _context(security).wrap_socket(plain, server_hostname=address[0])


def log_in(call: Callable[..., Any], address: Address, security: Security) -> float:
    """Returns the monotonic time from which the session should no longer be used."""
    where, began = _named(address), time.monotonic()
    offer = call(SaslHandshakeRequest, mechanism=security.mechanism)
    if offer.error_code == _UNSUPPORTED_SASL_MECHANISM:
        raise WrongProtocol(
            f"{where} does not offer the SASL mechanism {security.mechanism}",
            f"set sasl.mechanism to one that it offers: {', '.join(offer.mechanisms)}",
        )
    if offer.error_code:
        protocol = "SSL" if security.uses_tls else "PLAINTEXT"
        raise WrongProtocol(f"{where} does not use SASL", f"set security.protocol={protocol}")
    if security.token:
        return _present_token(call, address, security.token, began)
    mechanism, lifetime = _mechanism(security), 0
    while not mechanism.is_done():
        answer = call(SaslAuthenticateRequest, auth_bytes=mechanism.auth_bytes())
        if answer.error_code:
            raise WrongCredentials(
                f'{where} refused the password of user "{security.username}"',
                f"check the user name and the password, and that the user exists for {security.mechanism}",
            )
        try:
            mechanism.receive(answer.auth_bytes)
        except (ValueError, KeyError):
            raise NotAdmitted(
                f"{where} did not prove that it knows the password, as SCRAM demands", "check the address"
            ) from None
        lifetime = answer.session_lifetime_ms
    return _usable_until(began, lifetime)


def _present_token(
    call: Callable[..., Any], address: Address, source: ClientCredentials | Iam, began: float
) -> float:
    """RFC 7628. A broker that refuses a token may do so with no error code, in an answer that is not empty."""
    extensions = source.extensions if isinstance(source, ClientCredentials) else ()
    pairs = [("auth", f"Bearer {tokens.token(source, address[0])}"), *extensions]
    message = "n,,\x01" + "".join(f"{key}={value}\x01" for key, value in pairs) + "\x01"
    answer = call(SaslAuthenticateRequest, auth_bytes=message.encode())
    if answer.error_code or answer.auth_bytes:
        fix = (
            "check that your AWS identity has kafka-cluster:Connect on this cluster"
            if isinstance(source, Iam)
            else "check its scope and audience, any extensions, and that the brokers trust its issuer"
        )
        raise WrongCredentials(f"{_named(address)} refused the token", fix)
    return _usable_until(began, answer.session_lifetime_ms)


def _usable_until(began: float, lifetime_ms: int) -> float:
    return began + 0.8 * lifetime_ms / 1000 if lifetime_ms else math.inf


def wants_tls(address: Address) -> WrongProtocol:
    return WrongProtocol(
        f"{_named(address)} expects TLS, and the client spoke plain text",
        "set security.protocol to SSL or SASL_SSL",
    )


def diagnose(
    error: Exception, address: Address, security: Security, greeted: bool, ask: Callable[[Security, Any], Any]
) -> NotAdmitted | None:
    """Why a new connection failed, if its security is to blame.

    A broker hangs up on the wrong protocol without a word, just as a dying one does. So the protocol is blamed
    only when the broker answers `ask` in another one. No password is sent for that.
    """
    where = _named(address)
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _WRONG_NAME:
            return UntrustedCertificate(
                f"the certificate of {where} is not for {address[0]}",
                "use a host name that it lists, or set ssl.endpoint.identification.algorithm to nothing",
            )
        return UntrustedCertificate(
            f"the certificate of {where} is not trusted: {error.verify_message}",
            "name the authority that signed it in ssl.truststore.location or ssl.ca.location",
        )
    if isinstance(error, ssl.SSLError) and any(word in str(error.reason) for word in _ALERTS_ABOUT_US):
        return WrongCredentials(
            f"{where} "
            + ("refused the client's certificate" if security.client_key else "wants a client certificate"),
            "name one that the brokers trust in ssl.keystore.location or ssl.certificate.location",
        )
    if not isinstance(error, ConnectionResetError | BrokenPipeError | ssl.SSLError):
        return None
    if greeted:
        offer = None if security.uses_sasl else ask(security, SaslHandshakeRequest(version=1, mechanism=""))
        if offer is None or offer.error_code != _UNSUPPORTED_SASL_MECHANISM:
            return None
        return WrongProtocol(
            f"{where} expects a SASL login, and the client has none",
            f"set security.protocol=SASL_{security.protocol}, a user and a password; "
            f"it offers {', '.join(offer.mechanisms)}",
        )
    other = Security("PLAINTEXT" if security.uses_tls else "SSL", check_certificate=False)
    if not ask(other, None):
        return None
    if other.uses_tls:
        return wants_tls(address)
    return WrongProtocol(
        f"{where} expects plain text, and the client spoke TLS",
        "set security.protocol to PLAINTEXT or SASL_PLAINTEXT, or use the port of a TLS listener",
    )


def _named(address: Address) -> str:
    return "{}:{}".format(*address)


def _mechanism(security: Security) -> Any:
    name, password = security.username or "", security.password or ""
    if security.mechanism == "PLAIN":
        return SaslMechanismPlain(sasl_plain_username=name, sasl_plain_password=password)
    return SaslMechanismScram(
        sasl_plain_username=name.replace("=", "=3D").replace(",", "=2C"),  # kafka-python leaves this out
        sasl_plain_password=password,
        sasl_mechanism=security.mechanism,
    )


@lru_cache(maxsize=16)
def _context(security: Security) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = security.check_hostname and security.check_certificate
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Java trusts whatever is in the store, root or not
    try:
        if not security.check_certificate:
            context.verify_mode = ssl.CERT_NONE
        elif security.trusted_certificates:
            context.load_verify_locations(cadata=security.trusted_certificates)
        else:
            context.load_default_certs()
        if security.client_key:
            with tempfile.TemporaryDirectory() as private:  # the ssl module reads a key only from a file
                chain = Path(private, "client.pem")
                chain.write_text(f"{security.client_key}\n{security.client_certificate}")
                context.load_cert_chain(chain)
    except ssl.SSLError as error:
        raise UsageError(
            f"TLS cannot use the client's certificates: {error.reason}", "check the key and the trust store"
        ) from None
    return context

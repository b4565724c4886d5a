"""Getting the token for an OAUTHBEARER login: from an OAuth issuer, or from Amazon's signer for MSK.

No error quotes a token, a secret, or more of an issuer's answer than its code for the error.
"""

import json
import os
import re
import ssl
import threading
import time
from urllib.parse import quote_plus

import urllib3
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from kafkalab.errors import LabError, UsageError
from kafkalab.spec.security import ClientCredentials, Iam

_TIMEOUT = 10.0
# Seconds, for an issuer that does not say how long its token lasts.
_BRIEF = 60.0
_IN_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.(?:amazonaws\.com|api\.aws)", re.I)
# Every broker is asked at once, and one token does for all.
_FETCHING = threading.Lock()
_kept: dict[ClientCredentials | Iam, tuple[str, float]] = {}


def token(source: ClientCredentials | Iam, broker: str) -> str:
    with _FETCHING:
        text, until = _kept.get(source, ("", 0))
        if time.monotonic() >= until:
            text, seconds = _signed(source, broker) if isinstance(source, Iam) else _issued(source)
            _kept[source] = text, time.monotonic() + seconds / 2
        return text


def _issued(source: ClientCredentials) -> tuple[str, float]:
    """The grant of RFC 6749, section 4.4. A redirect is not followed, since the secret would go with it."""
    issuer = f"the token issuer at {parse_url(source.url).netloc}"
    login = (quote_plus(each) if source.encoded else each for each in (source.client_id, source.secret))
    headers = urllib3.make_headers(basic_auth=":".join(login), basic_auth_encoding="utf-8")
    fields = {"grant_type": "client_credentials", **({"scope": source.scope} if source.scope else {})}
    trust = ssl.create_default_context(cadata=source.trusted_certificates)
    try:
        with urllib3.PoolManager(retries=False, timeout=_TIMEOUT, ssl_context=trust) as pool:
            answer = pool.request_encode_body("POST", source.url, fields, headers, encode_multipart=False)
    except urllib3.exceptions.SSLError:
        fix = "name its authority in https.ca.location, or in the ssl.truststore.location of sasl.jaas.config"
        raise LabError(f"{issuer} is not trusted, or does not speak TLS", fix) from None
    except HTTPError:
        raise LabError(f"{issuer} does not answer", "check sasl.oauthbearer.token.endpoint.url") from None
    try:
        said = dict(json.loads(answer.data))
    except (TypeError, ValueError):
        said = {}
    text, seconds = said.get("access_token"), str(said.get("expires_in"))
    if answer.status == 200 and isinstance(text, str) and re.fullmatch(r"[\w.~+/=-]+", text, re.ASCII):
        return text, float(seconds) if seconds.isdecimal() else _BRIEF
    code = re.fullmatch("(invalid|unauthorized|unsupported|access)_[a-z_]{1,20}", str(said.get("error")))
    raise LabError(
        f"{issuer} gave no token: HTTP {answer.status}" + (f", {code[0]}" if code else ""),
        "check the client's id, its secret and the scope, and that the URL is the issuer's token endpoint",
    )


def _signed(source: Iam, broker: str) -> tuple[str, float]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as signer
    except ImportError:
        raise UsageError(
            "a login with AWS IAM needs Amazon's signer",
            "install kafkalab with its extra: pip install '.[msk]'",
        ) from None
    named = _IN_REGION.search(broker)
    if not (region := named[1] if named else os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")):
        raise UsageError(f"the name {broker} does not tell the cluster's AWS region", "set AWS_REGION")
    try:
        if source.role:
            text, expires = signer.generate_auth_token_from_role_arn(region, source.role, source.session)
        elif source.profile:
            text, expires = signer.generate_auth_token_from_profile(region, source.profile)
        else:
            text, expires = signer.generate_auth_token(region)
    except Exception as error:  # with no credentials at all, it is an AttributeError
        why = "" if isinstance(error, AttributeError) else f" ({type(error).__name__})"
        raise LabError(
            f"Amazon's signer got no AWS credentials{why}",
            "see that `aws sts get-caller-identity` works here",
        ) from None
    return text, expires / 1000 - time.time()

"""Making a SCRAM user. Unlike a PLAIN one it lives in the cluster's metadata, and not in a broker's settings."""

import hashlib
import secrets

from kafka.protocol.admin import AlterUserScramCredentialsRequest

from kafkalab.cluster.admin import Admin
from kafkalab.cluster.wire import check
from kafkalab.spec.security import Security

# Kafka's number for the mechanism, and its digest.
SCRAM = {"SCRAM-SHA-256": (1, "sha256"), "SCRAM-SHA-512": (2, "sha512")}
_ITERATIONS = 4096  # the fewest that Kafka takes


def set_scram_user(admin: Admin, broker: int, login: Security) -> None:
    """In ZooKeeper mode every broker but the controller refuses."""
    assert login.mechanism and login.password
    (number, digest), salt = SCRAM[login.mechanism], secrets.token_bytes(16)
    user = AlterUserScramCredentialsRequest.ScramCredentialUpsertion(
        name=login.username,
        mechanism=number,
        iterations=_ITERATIONS,
        salt=salt,
        salted_password=hashlib.pbkdf2_hmac(digest, login.password.encode(), salt, _ITERATIONS),
    )
    check(admin.ask(AlterUserScramCredentialsRequest, broker, deletions=[], upsertions=[user]).results[0])

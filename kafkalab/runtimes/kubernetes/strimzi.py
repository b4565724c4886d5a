"""Where Strimzi keeps a cluster's parts, and what they say of it."""

import base64
import socket
from contextlib import suppress
from functools import cached_property

from kafkalab.errors import UsageError
from kafkalab.runtimes.kubernetes import freezing
from kafkalab.runtimes.kubernetes.api import Api, Object, Refused
from kafkalab.runtimes.protocol import Place
from kafkalab.spec.cluster import NodeSpec, Role
from kafkalab.spec.security import Security

CONTAINER = "kafka"
REPLICATION_PORT = 9091
_ZONE = "topology.kubernetes.io/zone"
_ROLES: tuple[Role, ...] = ("broker", "controller")


class Strimzi:
    def __init__(self, place: Place) -> None:
        self.place, self.api = place, Api(place.kubeconfig, place.context, place.namespace)

    @cached_property
    def path(self) -> str:
        return self.api.path("kafkas", self.place.name, self._group("kafka.strimzi.io"))

    @cached_property
    def pod_sets(self) -> str:
        return self.api.path("strimzipodsets", group=self._group("core.strimzi.io"))

    @property
    def labels(self) -> str:
        return f"strimzi.io/cluster={self.place.name},strimzi.io/name={self.place.name}-kafka"

    def kafka(self) -> Object:
        if found := self.api.find(self.path):
            return found
        place = self.place
        raise UsageError(
            f"the namespace {place.namespace} has no Kafka resource named {place.name}, in the context {place.context}",
            "see: kubectl get kafka --all-namespaces",
        )

    def pods(self) -> dict[str, Object]:
        return {pod["metadata"]["name"]: pod for pod in self.api.items(self.api.path("pods"), self.labels)}

    def nodes(self) -> tuple[NodeSpec, ...]:
        """Brokers first. A pod's name ends with its node's id."""
        found = []
        for name, pod in self.pods().items():
            labels = pod["metadata"]["labels"]
            roles = tuple(role for role in _ROLES if labels.get(f"strimzi.io/{role}-role") == "true")
            found.append(NodeSpec(name, int(name.rpartition("-")[2]), roles))
        if not any(node.is_broker for node in found) or not any("controller" in node.roles for node in found):
            raise UsageError(
                f"{self.place} has no pods with the roles of a broker and of a controller",
                "kafkalab needs a cluster that runs, on KRaft. For one on ZooKeeper, audit its files or its listener",
            )
        return tuple(sorted(found, key=lambda node: (not node.is_broker, node.id)))

    def whereabouts(self) -> dict[str, tuple[str, str | None]]:
        """Each pod's machine and zone. Reading a machine's labels needs more than a Role, so it may be unknown."""
        found, zones = {}, dict[str, str | None]()
        for name, pod in self.pods().items():
            if machine := pod["spec"].get("nodeName"):
                if machine not in zones:
                    zones[machine] = None
                    with suppress(Refused):
                        zones[machine] = self.api.get(f"/api/v1/nodes/{machine}")["metadata"]["labels"].get(
                            _ZONE
                        )
                found[name] = machine, pod["metadata"]["labels"].get(_ZONE) or zones[machine]
        return found

    def host_of(self, pod: str) -> str:
        """A name that is in the broker's certificate."""
        return f"{pod}.{self.place.name}-kafka-brokers.{self.place.namespace}.svc"

    def dial(self, pod: str) -> socket.socket:
        return self.api.dial(pod, self.place.port)

    def is_up(self, name: str) -> bool:
        pod = self.api.find(self.api.path("pods", name))
        return bool(pod and "deletionTimestamp" not in pod["metadata"] and freezing.runs(pod))

    def listeners(self) -> list[Object]:
        return list(self.kafka()["spec"]["kafka"]["listeners"])

    def way_in(self, user: str | None) -> tuple[int, Security]:
        """A listener's port, and what it asks for. With no `user` it is one that needs no login."""
        secret = self._secret(user) if user else {}
        login = "scram-sha-512" if "password" in secret else "tls" if "user.key" in secret else None
        if user and not login:
            raise UsageError(f"the Secret {user} holds no password or key", "name a KafkaUser that logs in")
        logins = {each["name"]: each.get("authentication", {}).get("type") for each in self.listeners()}
        fitting = [
            each
            for each in self.listeners()
            if logins[each["name"]] == login and "brokerCertChainAndKey" not in each.get("configuration", {})
        ]
        if not (listener := min(fitting, key=lambda each: each["tls"], default=None)):
            has = ", ".join(f"{name} ({kind or 'no login'})" for name, kind in logins.items())
            raise UsageError(
                f"{self.place} has no listener with {login or 'no'} login and Strimzi's own certificate",
                f"it has: {has}",
                "name a KafkaUser with --kafka-user, of the kind that a listener takes",
            )
        trusted = self._secret(f"{self.place.name}-cluster-ca-cert") if listener["tls"] else {}
        sasl = login == "scram-sha-512"
        return listener["port"], Security(
            "SASL_" * sasl + ("SSL" if listener["tls"] else "PLAINTEXT"),
            "SCRAM-SHA-512" if sasl else None,
            user if sasl else None,
            secret["password"] if sasl else None,
            trusted_certificates="".join(text for key, text in trusted.items() if key.endswith(".crt"))
            or None,
            client_certificate=secret.get("user.crt"),
            client_key=secret.get("user.key"),
        )

    def _secret(self, name: str) -> dict[str, str]:
        if not (found := self.api.find(self.api.path("secrets", name))):
            raise UsageError(
                f"the namespace {self.place.namespace} has no Secret named {name}", "check the name"
            )
        return {key: base64.b64decode(text).decode(errors="replace") for key, text in found["data"].items()}

    def _group(self, name: str) -> str:
        """With the version that this release of Strimzi serves."""
        if not (group := self.api.find(f"/apis/{name}")):
            raise UsageError(f"the context {self.place.context} has no Strimzi", "check --context")
        return str(group["preferredVersion"]["groupVersion"])

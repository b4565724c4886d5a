"""A Strimzi cluster for the tests: its real resources, and either its operator or StatefulSets in that one's place."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from kafkalab.paths import cache_dir
from kafkalab.runtimes.local import configuration, jars, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.spec import versions
from kafkalab.spec.security import login_module
from kafkalab.waiting import wait_until
from tests.driving import ROOT

NAME, IMAGE, USER, PASSWORD = "my-cluster", "kafkalab.test/base:1", "my-user", "not-a-real-password"
STAND_IN = os.environ.get("KAFKALAB_KUBERNETES") != "operator"
ADMIN = os.environ.get("KUBECONFIG", "")
SEPARATE = {"brokers": (["broker"], range(3)), "controllers": (["controller"], range(3, 4))}
COMBINED = {"both": (["broker", "controller"], range(3))}
SETTINGS = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.num.partitions": 3,
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "replica.lag.time.max.ms": 6000,
    "group.initial.rebalance.delay.ms": 0,
    "auto.leader.rebalance.enable": False,
}
LISTENERS = [
    {"name": "plain", "port": 9092, "type": "internal", "tls": False},
    {
        "name": "scram",
        "port": 9093,
        "type": "internal",
        "tls": True,
        "authentication": {"type": "scram-sha-512"},
    },
    {"name": "mutual", "port": 9094, "type": "internal", "tls": True, "authentication": {"type": "tls"}},
]


class Cluster:
    """`folder` holds the stand-in's disks. `pools` has each pool's roles and node ids."""

    def __init__(self, namespace, pools, folder):
        self.namespace, self.pools, self.folder = namespace, pools, folder
        self.pods = {f"{NAME}-{pool}-{n}": (n, roles) for pool, (roles, ids) in pools.items() for n in ids}
        self.labels = {"strimzi.io/cluster": NAME, "strimzi.io/name": f"{NAME}-kafka"}
        self.flags = ["--kubernetes", f"{namespace}/{NAME}", "--context", "limited"]

    def kubectl(self, *words, given=None):
        command = ["kubectl", "--kubeconfig", ADMIN, "-n", self.namespace, *words]
        done = subprocess.run(command, input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, *words):
        return json.loads(self.kubectl("get", *words, "-o", "json"))

    def apply(self, api, kind, name, labels=None, annotations=None, **body):
        metadata = {"name": name, "labels": labels, "annotations": annotations}
        self.kubectl(
            "apply",
            "-f",
            "-",
            given=json.dumps({"apiVersion": api, "kind": kind, "metadata": metadata, **body}),
        )

    def create(self):
        self.apply("v1", "Namespace", self.namespace)
        self.apply(
            "kafka.strimzi.io/v1",
            "Kafka",
            NAME,
            None,
            {"kafkalab/allow-faults": "true"},
            spec={"kafka": {"listeners": LISTENERS, "config": SETTINGS}},
        )
        for pool, (roles, ids) in self.pools.items():
            storage = {"type": "persistent-claim", "size": "1Gi"}
            self.apply(
                "kafka.strimzi.io/v1",
                "KafkaNodePool",
                pool,
                {"strimzi.io/cluster": NAME},
                {"strimzi.io/next-node-ids": str(list(ids))},
                spec={"replicas": len(ids), "roles": roles, "storage": storage},
            )
        if STAND_IN:
            self._stand_in()
        self.await_ready()

    def await_ready(self):
        def unready():
            pods = self.get("pods", "-l", f"strimzi.io/name={NAME}-kafka")["items"]
            ready = {
                pod["metadata"]["name"]
                for pod in pods
                if "deletionTimestamp" not in pod["metadata"]
                and all(each["ready"] for each in pod["status"].get("containerStatuses", [{"ready": False}]))
            }
            return ", ".join(self.pods.keys() - ready) or None

        wait_until("the pods", unready, 180 if STAND_IN else 600, 0.5)

    def limited(self):
        """A kubeconfig for a service account that has the Role in the docs, and nothing more."""
        role = re.findall(
            r"(?s)```yaml\n(apiVersion: rbac.*?)```", (ROOT / "docs/kubernetes.md").read_text()
        )[0]
        self.kubectl("apply", "-f", "-", given=role)
        self.kubectl("create", "serviceaccount", "kafkalab")
        self.kubectl(
            "create",
            "rolebinding",
            "kafkalab",
            "--role=kafkalab",
            f"--serviceaccount={self.namespace}:kafkalab",
        )
        server = json.loads(self.kubectl("config", "view", "--minify", "--flatten", "-o", "json"))[
            "clusters"
        ][0]
        return {
            "current-context": "limited",
            "clusters": [server],
            "users": [
                {
                    "name": "limited",
                    "user": {"token": self.kubectl("create", "token", "kafkalab", "--duration=3h")},
                }
            ],
            "contexts": [{"name": "limited", "context": {"cluster": server["name"], "user": "limited"}}],
        }

    def traces(self):
        """All that kafkalab has left on the objects."""
        found = []
        for each in self.get("kafka,pods,deployments")["items"]:
            metadata, helpers = each["metadata"], each.get("status", {}).get("ephemeralContainerStatuses", ())
            marks = [*metadata.get("annotations", ()), *metadata.get("finalizers", ())]
            marks += [helper["name"] for helper in helpers if "running" in helper["state"]]
            found += [
                f"{metadata['name']} {mark}"
                for mark in marks
                if re.match(r"kafkalab(?!/allow)|.*/pause-", mark)
            ]
        return found

    def secret(self, name, data):
        self.apply(
            "v1", "Secret", name, data={key: base64.b64encode(value).decode() for key, value in data.items()}
        )

    def pod(self, command, ports, mounted, **container):
        """A pod's spec. What is `mounted` has the same path as on the machine."""
        paths = {f"v{n}": str(path) for n, path in enumerate(mounted)}
        own = {"name": "kafka", "image": IMAGE, "command": command, **container}
        own["volumeMounts"] = [{"name": name, "mountPath": path} for name, path in paths.items()]
        if ports:
            own["ports"] = [{"containerPort": port} for port in ports]
            own["readinessProbe"] = {"tcpSocket": {"port": ports[0]}, "periodSeconds": 1}
        volumes = [{"name": name, "hostPath": {"path": path}} for name, path in paths.items()]
        return {"containers": [own], "volumes": volumes, "enableServiceLinks": False}

    def _stand_in(self):
        jars.fetch(versions.DEFAULT, print, os.environ)
        (archive := Archive(versions.DEFAULT, os.environ)).ensure(print)
        self.authority = trustme.CA()
        self.secret(f"{NAME}-cluster-ca-cert", {"ca.crt": self.authority.cert_pem.bytes()})
        for pod, (number, roles) in self.pods.items():
            (data := self.folder / pod / "data").mkdir(parents=True)
            if "controller" in roles:
                subprocess.run(["cp", "-rT", archive.formatted, data], check=True)
            configuration.write_identity(data, "a2Fma2FsYWItY2x1c3Rlcg", number)
            settings = configuration.properties(self._settings(pod, number, roles))
            (self.folder / pod / "server.properties").write_text(settings)
        java = jvm.command(versions.DEFAULT, [*archive.flags(), "-Dsun.net.inetaddr.ttl=1"], jvm.KAFKA)
        command = ["tini", "-e", "143", "--", *java, f"{self.folder}/$(POD)/server.properties"]
        mounted = {self.folder, cache_dir(), Path(sys.prefix), Path(jvm.__file__).parent}
        headless = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": self.labels}
        self.apply("v1", "Service", f"{NAME}-kafka-brokers", spec=headless)
        brokers = {"selector": {**self.labels, "strimzi.io/broker-role": "true"}, "ports": [{"port": 9092}]}
        self.apply("v1", "Service", f"{NAME}-kafka-bootstrap", spec=brokers)
        budget = {"minAvailable": len(self.pods) - 1, "selector": {"matchLabels": self.labels}}
        self.apply("policy/v1", "PodDisruptionBudget", f"{NAME}-kafka", spec=budget)
        for pool, (roles, ids) in self.pools.items():
            labels = {**self.labels, "strimzi.io/pool-name": pool}
            labels |= {
                f"strimzi.io/{role}-role": str(role in roles).lower() for role in ("broker", "controller")
            }
            selector = {"matchLabels": labels}
            self.apply(
                "core.strimzi.io/v1",
                "StrimziPodSet",
                f"{NAME}-{pool}",
                labels,
                spec={"selector": selector, "pods": []},
            )
            named = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
            pod = self.pod(command, [9091 if "broker" in roles else 9090], mounted, env=named)
            spec = {
                "serviceName": f"{NAME}-kafka-brokers",
                "replicas": len(ids),
                "ordinals": {"start": ids[0]},
                "podManagementPolicy": "Parallel",
                "selector": selector,
                "template": {"metadata": {"labels": labels}, "spec": pod},
            }
            self.apply("apps/v1", "StatefulSet", f"{NAME}-{pool}", spec=spec)

    def _host(self, pod):
        return f"{pod}.{NAME}-kafka-brokers.{self.namespace}.svc"

    def _settings(self, pod, number, roles):
        ports = {"CONTROLLER": 9090} if "controller" in roles else {}
        ports |= (
            {"REPLICATION": 9091, **{each["name"].upper(): each["port"] for each in LISTENERS}}
            if "broker" in roles
            else {}
        )
        voters = (
            f"{n}@{self._host(name)}:9090" for name, (n, own) in self.pods.items() if "controller" in own
        )
        leaf = self.authority.issue_cert(self._host(pod))
        return {
            **{key: str(value).lower() for key, value in SETTINGS.items()},
            "node.id": number,
            "process.roles": ",".join(roles),
            "broker.rack": f"zone-{number % 3}",
            "log.dirs": self.folder / pod / "data",
            "log.cleaner.dedupe.buffer.size": 2**21,
            "controller.quorum.voters": ",".join(voters),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "REPLICATION",
            "listeners": ",".join(f"{name}://:{port}" for name, port in ports.items()),
            "advertised.listeners": ",".join(
                f"{name}://{self._host(pod)}:{port}" for name, port in ports.items()
            ),
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,REPLICATION:PLAINTEXT,PLAIN:PLAINTEXT,"
            "SCRAM:SASL_SSL,MUTUAL:SSL",
            "listener.name.scram.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.scram.scram-sha-512.sasl.jaas.config": f"{login_module('SCRAM')} required;",
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": pkcs8(leaf).decode(),
            "ssl.keystore.certificate.chain": leaf.cert_chain_pems[0].bytes().decode(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": self.authority.cert_pem.bytes().decode(),
        }


def pkcs8(leaf):
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )

"""Small compose files for tests, and a way to apply an audit's fixes to a file."""

import json
import textwrap
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from kafkalab.audit.assessment import assess
from kafkalab.audit.reading import read_cluster

REPOSITORY = Path(__file__).parents[2]
SAMPLES = (REPOSITORY.parent / "shared" / "compose-samples").resolve()
FINDINGS = Path(__file__).parent / "findings"
needs_samples = pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="the public samples are not beside the repository"
)

SAFE = {
    "DEFAULT_REPLICATION_FACTOR": 3,
    "MIN_INSYNC_REPLICAS": 2,
    "OFFSETS_TOPIC_REPLICATION_FACTOR": 3,
    "TRANSACTION_STATE_LOG_REPLICATION_FACTOR": 3,
    "TRANSACTION_STATE_LOG_MIN_ISR": 2,
}


def kraft(image="apache/kafka:4.0.0", count=3, prefix="KAFKA_", settings=SAFE, **fields):
    """Combined nodes k1, k2, … that are wired correctly."""
    services = {}
    for n in range(1, count + 1):
        own = {
            "NODE_ID": n,
            "PROCESS_ROLES": "broker,controller",
            "CONTROLLER_QUORUM_VOTERS": ",".join(f"{m}@k{m}:9093" for m in range(1, count + 1)),
            "CONTROLLER_LISTENER_NAMES": "CONTROLLER",
            "LISTENERS": "PLAINTEXT://:9092,CONTROLLER://:9093",
            "ADVERTISED_LISTENERS": f"PLAINTEXT://k{n}:9092",
        }
        environment = {prefix + name: value for name, value in (own | settings).items()}
        if "bitnami" in image:
            environment["KAFKA_KRAFT_CLUSTER_ID"] = "one"
        services[f"k{n}"] = {"image": image, "environment": environment, **fields}
    return services


def with_zookeeper(image="confluentinc/cp-kafka:7.9.0", count=3, servers=3, prefix="KAFKA_", settings=SAFE):
    """Brokers k1, k2, … and an ensemble z1, z2, … that are wired correctly."""
    names = [f"z{n}" for n in range(1, servers + 1)]
    listed = " ".join(f"server.{n}={name}:2888:3888;2181" for n, name in enumerate(names, 1))
    services = {
        name: {"image": "zookeeper:3.9", "environment": {"ZOO_MY_ID": n, "ZOO_SERVERS": listed}}
        for n, name in enumerate(names, 1)
    }
    for n in range(1, count + 1):
        own = {
            "BROKER_ID": n,
            "ZOOKEEPER_CONNECT": ",".join(f"{name}:2181" for name in names),
            "ADVERTISED_LISTENERS": f"PLAINTEXT://k{n}:9092",
        }
        services[f"k{n}"] = {
            "image": image,
            "environment": {prefix + k: v for k, v in (own | settings).items()},
        }
    return services


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")


def save(folder, services, **top):
    write(folder, {"compose.yaml": json.dumps({"services": services, **top}, indent=1)})
    return folder / "compose.yaml"


def read(folder, services, env=None, **options):
    return read_cluster([save(folder, services)], env=env or {}, **options)


def audit(folder, services, survive=1, env=None):
    return assess(read(folder, services, env), survive)


def values(reading):
    return [each.value for each in reading.effective.values()]


def kinds(result, severity=None):
    return {finding.kind for finding in result.findings if severity in (None, finding.severity)}


def fixed(result, folder, env=None):
    """The audit after every suggested line is pasted, as printed, into override files."""
    files = list(result.reading.files)
    for edit in (edit for finding in result.findings for edit in finding.edits):
        assert edit.where == "environment"
        pasted = YAML(typ="safe").load("\n".join(edit.lines))
        files.append(folder / f"fix-{len(files)}.yaml")
        files[-1].write_text(
            json.dumps({"services": {name: {"environment": pasted} for name in edit.services}})
        )
    return assess(read_cluster(files, env=env or {}), result.required)

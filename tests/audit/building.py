"""Small compose files for tests, and a way to apply an audit's fixes to a file."""

import json
import textwrap
from pathlib import Path

from ruamel.yaml import YAML

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.compose.cluster import read_cluster

REPOSITORY = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "samples"
FINDINGS = Path(__file__).parent / "findings"
SAMPLE_ENV = {"IMAGE": "apache/kafka:latest"}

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
        if "bitnami" in image or "soldevelo" in image:
            environment["KAFKA_KRAFT_CLUSTER_ID"] = "one"
        if "cp-kafka" in image:
            environment["CLUSTER_ID"] = "q1Sh-9_ISia_zwGINzRvyQ"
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


def audit(folder, services, survive=1, env=None, **options):
    return assess(read(folder, services, env, **options), survive)


def values(reading):
    return [each.value for each in reading.effective.values()]


def kinds(result, severity=None):
    return {finding.kind for finding in result.findings if severity in (None, finding.severity)}


def fixed(result, folder, env=None, findings=None):
    """The audit after the suggested lines are pasted as printed: into override files, or the mounted file."""
    files = list(result.reading.files)
    commands = {
        node.service: [word.value for word in node.container.command] for node in result.reading.nodes
    }
    for edit in (edit for finding in findings or result.findings for edit in finding.edits):
        if edit.where == "environment":
            pasted = YAML(typ="safe").load("\n".join(edit.lines))
            services = {name: {"environment": pasted} for name in edit.services}
        elif edit.where == "command":
            for name in edit.services:
                in_shell = " " in commands[name][-1]
                last = [" ".join([commands[name].pop().rstrip(), *edit.lines])] if in_shell else []
                commands[name] += last or " ".join(edit.lines).split()
            services = {
                name: {"command": [word.replace("$", "$$") for word in commands[name]]}
                for name in edit.services
            }
        else:
            assert Path(edit.where).is_relative_to(folder)
            Path(edit.where).write_text("\n".join([Path(edit.where).read_text(), *edit.lines]))
            continue
        files.append(folder / f"fix-{len(files)}.yaml")
        files[-1].write_text(json.dumps({"services": services}))
    return assess(read_cluster(files, env=env or {}), result.required)

"""Sets of server.properties, and the files that are recognised but not judged."""

import json
from pathlib import Path

import pytest

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.kinds import read_files
from kafkalab.errors import UsageError
from tests.audit.building import SAFE, kinds, kraft, save, write
from tests.cli.test_audit import run

GOOD = {name.lower().replace("_", "."): value for name, value in SAFE.items()}
VOTERS, MIN_ISR = "controller.quorum.voters", "min.insync.replicas"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def node(number, roles="broker,controller", voters=(1, 2, 3)):
    bound = {"broker": "PLAINTEXT://:9092", "controller": "CONTROLLER://:9093"}
    return GOOD | {
        "node.id": number,
        "process.roles": roles,
        VOTERS: ",".join(f"{n}@host{n}:9093" for n in voters),
        "controller.listener.names": "CONTROLLER",
        "listeners": ",".join(bound[role] for role in roles.split(",")),
        "ssl.key.password": "hunter2",
    }


def broker(number, connect="z1:2181,z2:2181,z3:2181/kafka"):
    return GOOD | {"broker.id": number, "zookeeper.connect": connect}


def saved(nodes):
    texts = {
        f"k{n}/server.properties": "".join(
            f"{key}={value}\n" for key, value in each.items() if value is not None
        )
        for n, each in enumerate(nodes, 1)
    }
    write(Path(), texts)
    return list(map(Path, texts))


def audit(*nodes, **options):
    return assess(read_files(saved(nodes)), **options)


DYNAMIC = {VOTERS: None, "controller.quorum.bootstrap.servers": "host1:9093,host2:9093,host3:9093"}


@pytest.mark.parametrize(
    ("nodes", "survives", "errors"),
    [
        ([node(1), node(2), node(3)], 1, set()),
        ([*(node(n, "controller") for n in (1, 2, 3)), *(node(n, "broker") for n in (4, 5, 6))], 1, set()),
        ([broker(1), broker(2), broker(3, "z3,z1:2181, z2:2181/kafka")], 1, set()),
        ([broker(n, "10.0.0.1:2181") for n in (1, 2, 3)], 0, {"single-metadata-node"}),
        ([broker(n, "[::1]:2181") for n in (1, 2, 3)], 0, {"single-metadata-node"}),
        ([broker(n, "localhost/kafka") for n in (1, 2, 3)], 0, {"single-metadata-node"}),
        ([broker(n, "ensemble.internal:2181/kafka") for n in (1, 2, 3)], None, {"unknown"}),
        ([node(1), node(2), node(3) | {MIN_ISR: 3}], 0, {"min-isr-equals-rf"}),
        ([node(1), node(2), node(3) | {MIN_ISR: "2 # two"}], 0, {"will-not-start", "unknown"}),
        ([broker(1), broker(2), broker(2)], 0, {"duplicate-id"}),
        ([node(1), node(2), node(3, voters=(1, 3))], 0, {"quorum-mismatch"}),
        ([node(1)], None, {"unknown"}),
        ([broker(1)], None, {"unknown"}),
        ([node(n, "controller") for n in (1, 2, 3)], None, {"unknown"}),
        ([node(n) | DYNAMIC for n in (1, 2, 3)], None, {"unknown"}),
        ([broker(1), broker(2), broker(3, "other:2181")], None, {"unknown"}),
        ([node(1), node(2), node(3), broker(4)], None, {"unknown"}),
        ([node(1), node(2), node(3) | {MIN_ISR: "${MIN_ISR}"}], None, {"unknown"}),
    ],
)
def test_what_a_set_of_files_survives(nodes, survives, errors):
    result = audit(*nodes)
    assert (result.survives, kinds(result, "error"), result.passed) == (survives, errors, not errors)
    assert "hunter2" not in repr([result.findings, [each.settings for each in result.reading.nodes]])


def test_a_fix_is_a_line_for_the_file_that_needs_it():
    result = audit(node(1), node(2) | {"offsets.topic.replication.factor": 1}, node(3))
    finding = result.findings[0]
    assert (finding.kind, finding.place.file, finding.place.line) == (
        "offsets-rf-1",
        "k2/server.properties",
        3,
    )
    assert finding.fix.endswith("in k2/server.properties, set:\n  offsets.topic.replication.factor=3")
    with open(finding.place.file, "a") as file:
        file.write(finding.edits[0].lines[0])
    assert assess(read_files(result.reading.files)).passed


def test_a_controller_that_lacks_min_isr_is_named():
    controllers = [node(n, "controller") | {MIN_ISR: None} for n in (1, 2, 3)]
    result = audit(*controllers, *(node(n, "broker") for n in (4, 5, 6)))
    assert kinds(result) == {"settings-differ"}
    assert "is 1 on k1, k2 and k3" in result.findings[0].message
    assert {edit.lines for edit in result.findings[0].edits} == {(f"{MIN_ISR}=2",)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_read_past_and_warned_of(encoding):
    paths = saved([node(1), node(2), node(3)])
    paths[0].write_text(paths[0].read_text(), encoding, newline="\r\n")
    result = assess(read_files(paths))
    assert (result.passed, kinds(result, "warning")) == (True, {"byte-order-mark"})


def test_other_files_beside_them_are_named_and_passed_over():
    write(Path(), {"log4j.properties": "log4j.rootLogger=INFO"})
    result = assess(read_files([*saved([broker(1), broker(2), broker(3)]), Path("log4j.properties")]))
    assert (result.passed, kinds(result)) == (True, {"no-node"})


@pytest.mark.parametrize(
    ("racks", "survives", "words"),
    [
        ("abc", True, "or any one rack"),
        ("aab", False, "not of any one rack"),
        ("", None, "of a rack is unknown"),
    ],
)
def test_survive_rack_on_properties_and_on_compose(tmp_path, racks, survives, words):
    services, nodes = kraft(), [node(1), node(2), node(3)]
    for service, each, rack in zip(services.values(), nodes, racks, strict=False):
        service["environment"]["KAFKA_BROKER_RACK"] = each["broker.rack"] = rack
    for files in (saved(nodes), [save(tmp_path, services)]):
        done = run(*files, "--survive", "rack")
        document = json.loads(run(*files, "--survive", "rack", "--json").stdout)
        assert (done.exit_code, document["required"], document["survives_rack"]) == (
            not survives,
            1,
            survives,
        )
        assert words in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("values.yaml", "listeners: {}", "Helm values"),
        ("kafka.yaml", "controller:\n  replicaCount: 3", "Helm values"),
        (
            "main.tf",
            'resource "aws_msk_cluster" "it" {\n  server_properties = <<E\nlog.dirs=/a\nE\n}',
            "Terraform",
        ),
        ("main.tf.json", '{"resource": {"aws_msk_cluster": {}}}', "Terraform"),
        ("stack.yaml", "Resources:\n  It:\n    Type: AWS::MSK::Cluster", "CloudFormation"),
        ("rendered.yaml", "apiVersion: apps/v1\nkind: StatefulSet", "none of Strimzi's resources"),
        ("msk.properties", "min.insync.replicas=2", "describes no broker"),
    ],
)
def test_what_is_too_incomplete_points_to_the_live_audit(name, text, words):
    write(Path(), {name: text})
    for path in (name, "."):
        with pytest.raises(UsageError, match=f"(?s){words}.*--bootstrap-server"):
            read_files([Path(path)])


def test_two_kinds_of_file_are_refused(tmp_path):
    with pytest.raises(UsageError, match="one kind of file at a time"):
        read_files([save(tmp_path, kraft()), *saved([node(1)])])


def test_an_empty_file_is_not_passed_over():
    with pytest.raises(UsageError, match=r"k4/server\.properties is empty"):
        read_files(saved([node(1), node(2), node(3), {}]))


def test_a_broker_that_leaves_its_id_to_zookeeper_is_a_node():
    result = audit(*[broker(None) | {"log.dir": "/data"}] * 3, {"log.dir": "/logs"})
    assert (len(result.reading.brokers), result.passed, kinds(result)) == (3, True, {"no-node"})


@pytest.mark.parametrize(("make", "errors"), [(broker, {"partial-racks"}), (node, set())])
def test_with_zookeeper_every_broker_needs_a_rack_if_one_has(make, errors):
    result = audit(make(1) | {"broker.rack": "a"}, make(2) | {"broker.rack": "b"}, make(3))
    assert (kinds(result, "error"), result.passed) == (errors, not errors)


def test_a_lab_can_copy_a_cluster_whose_ensemble_has_one_name():
    spec = audit(*(broker(n, "ensemble:2181") for n in (1, 2, 3))).reading.lab_options()[0].spec()
    assert (spec.mode, len(spec.brokers), len(spec.quorum)) == ("zookeeper", 3, 1)

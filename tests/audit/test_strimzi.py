"""Strimzi's resources, written for these tests."""

import json
from copy import deepcopy
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.kinds import read_files
from kafkalab.errors import UsageError
from tests.audit.building import kinds, write

CONFIG = """\
    config:
      default.replication.factor: 3
      min.insync.replicas: "2"
"""
ZONE = """\
  template:
    pod:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{{key: zone, operator: In, values: [{}]}}]
"""
APART = """\
  template:
    pod:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {strimzi.io/cluster: shop}}}
"""


def resource(kind, name, spec, metadata="  labels: {strimzi.io/cluster: shop}\n"):
    return f"apiVersion: kafka.strimzi.io/v1beta2\nkind: {kind}\nmetadata:\n  name: {name}\n{metadata}spec:\n{spec}"


def kafka(more="", annotations="", config=CONFIG, name="shop", version="3.9.0"):
    spec = f"  kafka:\n    version: {version}\n{config}{more}"
    return resource("Kafka", name, spec, f"  annotations: {{{annotations}}}\n")


def pool(name, replicas, roles="broker, controller", more=""):
    more += "" if "template:" in more else APART
    return resource("KafkaNodePool", name, f"  replicas: {replicas}\n  roles: [{roles}]\n{more}")


def topic(name, spec):
    return resource("KafkaTopic", name, f"  {spec}\n")


OLD = "    replicas: 4\n  zookeeper:\n    replicas: 3\n"
POOLS = "strimzi.io/node-pools: enabled"
SOUND = [pool("voters", 3, "controller"), pool("data", 3, "broker"), kafka()]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(*documents, survive=1, rack=False, cluster=None):
    Path("kafka.yaml").write_text("---\n".join(documents))
    return assess(read_files([Path("kafka.yaml")], cluster=cluster), survive, rack=rack)


def line_of(finding):
    return Path(finding.place.file).read_text().split("\n")[finding.place.line - 1].strip()


@pytest.mark.parametrize(
    ("documents", "shape"),
    [
        (SOUND, ("kraft", 3, 3)),
        ([kafka(), pool("all", 5), pool("empty", 0)], ("kraft-combined", 5, 5)),
        ([kafka(OLD)], ("zookeeper", 4, 3)),
        ([kafka(OLD), pool("unused", 6, "broker")], ("zookeeper", 4, 3)),
        ([kafka(OLD, POOLS), pool("a", 3, "broker"), pool("b", 2, "broker")], ("zookeeper", 5, 3)),
        ([kafka(OLD, POOLS), pool("all", 3)], ("kraft-combined", 3, 3)),
        (
            ["kind: Secret\n", "", "- a list\n", resource("KafkaUser", "u", "  a: b\n"), *SOUND],
            ("kraft", 3, 3),
        ),
    ],
)
def test_old_and_new_shapes(documents, shape):
    result = audit(*documents)
    assert (result.reading.mode, len(result.reading.brokers), len(result.reading.quorum)) == shape
    assert result.passed
    assert result.reading.lab_options()[0].spec().mode == shape[0]


def test_a_fix_is_yaml_for_the_config_and_mends_the_file():
    result = audit(pool("all", 3), kafka(config="    config:\n      min.insync.replica: 2\n"))
    error, misspelt = result.findings[:2]
    assert (error.kind, line_of(error)) == ("default-rf-1", "config:")
    assert (misspelt.kind, line_of(misspelt)) == ("ignored-setting", "min.insync.replica: 2")
    assert error.fix.startswith("in spec.kafka.config of kafka.yaml, set:")
    config = "    config:\n" + "".join(f"      {line}\n" for line in error.edits[0].lines)
    assert kinds(audit(pool("all", 3), kafka(config=config))) == {"combined-quorum"}


@pytest.mark.parametrize(
    ("document", "kind", "line", "passed"),
    [
        (topic("t", "replicas: 1"), "topic-rf-1", "replicas: 1", False),
        (topic("t", "replicas: 2"), "topic-min-isr-equals-rf", "replicas: 2", False),
        (topic("t", "replicas: 4"), "topic-rf-above-brokers", "replicas: 4", False),
        (
            topic("t", "config:\n    min.insync.replicas: 3"),
            "topic-min-isr-equals-rf",
            "min.insync.replicas: 3",
            False,
        ),
        (topic("t", "replicas: 3\n  config:\n    min.insync.replicas: 1"), "min-isr-1", "min.insync", True),
        (topic("t", "config:\n    min.insync.replicas: 1"), "min-isr-1", "min.insync.replicas: 1", True),
        (topic("t", "config: {unclean.leader.election.enable: true}"), "unclean-election", "config", True),
        (topic("t", "replicas: 1").replace("shop", "shoq"), "stray-resource", "labels", True),
        (pool("more", 1, "broker", "  storage:\n    type: ephemeral\n"), "ephemeral-storage", "type:", True),
        (pool("more", 1, "controller"), "even-quorum", "replicas: 3", True),
    ],
)
def test_a_finding_points_at_its_line(document, kind, line, passed):
    result = audit(*SOUND, topic("fine", "partitions: 3"), document)
    (finding,) = result.findings
    assert (finding.kind, result.passed, finding.severity != "error") == (kind, passed, passed)
    assert line_of(finding).startswith(line)
    assert finding.fix


@pytest.mark.parametrize("survive", [1, 2])
@pytest.mark.parametrize("cluster_min_isr", [1, 2])
@pytest.mark.parametrize("min_isr", [None, 1, 3])
@pytest.mark.parametrize("replicas", [1, 2, 3, 6])
def test_a_fix_removes_its_finding_and_causes_no_error(replicas, min_isr, cluster_min_isr, survive):
    def audited(config, spec):
        written = kafka(config=f"    config: {json.dumps(config)}\n")
        return audit(pool("all", 5), written, topic("t", json.dumps(spec)), survive=survive)

    def found(result, *severities):
        return {(f.kind, f.topics, f.setting) for f in result.findings if f.severity in severities}

    config = {"default.replication.factor": 4, "min.insync.replicas": cluster_min_isr}
    spec = {"replicas": replicas, "config": {"min.insync.replicas": min_isr}}
    before = audited(config, spec)
    for finding in filter(lambda each: each.edits, before.findings):
        new_config, new_spec = deepcopy((config, spec))
        places = {"spec.kafka.config": new_config, "the spec": new_spec, "spec.config": new_spec["config"]}
        for edit in finding.edits:
            places[edit.where.split(" of ")[0]] |= YAML(typ="safe").load("\n".join(edit.lines))
        after = audited(new_config, new_spec)
        assert (finding.kind, finding.topics, finding.setting) not in found(after, "error", "warning")
        assert found(after, "error") <= found(before, "error")


def test_the_fixes_for_a_json_file_are_json():
    risky = topic(
        "t", "{replicas: 1, config: {min.insync.replicas: 1, unclean.leader.election.enable: true}}"
    )
    documents = [*SOUND, risky, pool("more", 1, "broker", "  storage: {type: ephemeral}\n")]
    items = [YAML(typ="safe").load(text) for text in documents]
    write(Path(), {"all.json": json.dumps({"kind": "List", "items": items}, indent=4)})
    findings = assess(read_files([Path("all.json")])).findings
    lines = "".join(line for finding in findings for edit in finding.edits for line in edit.lines)
    assert json.loads(f"{{{lines.rstrip(',')}}}") == {
        "replicas": 3,
        "min.insync.replicas": 2,
        "type": "persistent-claim",
        "size": "100Gi",
        "unclean.leader.election.enable": False,
    }


@pytest.mark.parametrize(("watched", "found"), [("apps", "topic-rf-1"), ("other", "stray-resource")])
def test_topics_count_in_the_namespace_that_the_operator_watches(watched, found):
    operator = f"  entityOperator: {{topicOperator: {{watchedNamespace: {watched}}}}}\n"
    home = kafka(operator).replace("metadata:", "metadata:\n  namespace: kafka")
    away = topic("t", "replicas: 1").replace("metadata:", "metadata:\n  namespace: apps")
    assert kinds(audit(*SOUND[:2], home, away)) == {found}


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "topics.yaml is empty"), ("#" * (2**26 + 1), "topics.yaml is larger than the limit of 64 MiB")],
    ids=["empty", "large"],
)
def test_a_file_of_topics_that_cannot_be_read_is_not_passed_over(text, words):
    write(Path(), {"kafka.yaml": "---\n".join(SOUND), "topics.yaml": text})
    with pytest.raises(UsageError, match=words):
        read_files([Path()])


@pytest.mark.parametrize(
    ("line", "errors"),
    [
        ("log.retention.hours: 7d", {"will-not-start"}),
        ("auto.create.topics.enable: 'no'", {"will-not-start"}),
        ("auto.create.topics.enable: no", set()),
        ("listeners: dropped by the operator", set()),
        ("broker.id: dropped by the operator", set()),
        ("controller.quorum.request.timeout.ms: dropped by the operator", set()),
        ("broker.session.timeout.ms: 9s", {"will-not-start"}),
        ("controller.quorum.election.timeout.ms: soon", {"will-not-start"}),
        ("zookeeper.connection.timeout.ms: soon", {"will-not-start"}),
        ("log.retention.bytes: 1.073741824e+09", set()),
        ("log.retention.bytes: '1.073741824e+09'", {"will-not-start"}),
        ("log.retention.bytes: 1.5", {"will-not-start"}),
    ],
)
def test_a_value_that_kafka_refuses(line, errors):
    result = audit(*SOUND[:2], kafka(config=f"{CONFIG}      {line}\n"))
    assert (kinds(result, "error"), result.passed) == (errors, not errors)
    assert [line_of(finding) for finding in result.findings] == [line] * len(errors)


def test_kafka_4_has_no_zookeeper():
    result = audit(kafka(OLD, version="4.1.0"))
    assert (kinds(result, "error"), result.passed) == ({"latest-needs-kraft"}, False)


@pytest.mark.parametrize("factors", [(1, 3), (3, 1)])
def test_both_of_two_declarations_of_one_topic_count(factors):
    twins = [topic(f"t{factor}", f"{{topicName: orders, replicas: {factor}}}") for factor in factors]
    assert not audit(*SOUND, *twins).passed


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("1.048576e+07", "10485760"),
        ("1e3", "1000"),
        ("3.0", "3"),
        ("1_000_000", "1000000"),
        ("0x10", "16"),
        ("010", "8"),
        ("089", "89"),
        ("-1", "-1"),
        ("9223372036854775807", "9223372036854775807"),
        ("0.5", "0.5"),
        ("1e999", "1e999"),
        ("'010'", "010"),
        ("!!str 1e3", "1e3"),
        ("1:30", "1:30"),
    ],
)
def test_a_number_is_read_as_kubernetes_reads_it(written, read):
    result = audit(*SOUND[:2], kafka(config=f"{CONFIG}      some.setting: {written}\n"))
    assert result.reading.brokers[0].value("some.setting") == read


def test_counts_and_a_topics_settings_are_read_so_too():
    spec = "{replicas: 3.0, config: {min.insync.replicas: 2e0, unclean.leader.election.enable: yes}}"
    result = audit(kafka(), SOUND[0], pool("data", "0x4", "broker"), topic("t", spec))
    (declared,) = result.reading.topics
    assert (len(result.reading.brokers), declared.factor, declared.min_isr) == (4, 3, 2)
    assert kinds(result) == {"unclean-election"}


@pytest.mark.parametrize(
    ("version", "api", "annotations"),
    [
        ("4.1.0", "v1beta2", ""),
        ("4.1.0", "v1beta2", "strimzi.io/kraft: disabled"),
        ("", "v1beta2", ""),
        ("", "v1", ""),
    ],
)
@pytest.mark.parametrize(("voters", "errors"), [(3, set()), (1, {"single-metadata-node"})])
def test_fields_left_over_from_zookeeper_do_not_hide_the_pools(version, api, annotations, voters, errors):
    pools = [text.replace("v1beta2", api) for text in (pool("voters", voters, "controller"), SOUND[1])]
    result = audit(kafka(OLD, annotations, version=version), *pools)
    assert (result.reading.mode, len(result.reading.brokers), len(result.reading.quorum)) == (
        "kraft",
        3,
        voters,
    )
    assert (kinds(result, "error"), kinds(result, "note")) == (errors, {"ignored-setting"})


def test_pools_that_an_old_strimzi_ignores_are_named():
    result = audit(kafka(OLD), *SOUND[:2])
    (finding,) = (each for each in result.findings if each.kind == "stray-resource")
    assert (result.reading.mode, "voters and data" in finding.message) == ("zookeeper", True)


def test_a_folder_and_the_list_that_kubectl_prints():
    write(Path(), {f"k8s/{n}.yaml": text for n, text in enumerate([*SOUND, "kind: Namespace"])})
    items = [YAML(typ="safe").load(text) for text in SOUND]
    write(Path(), {"all.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=4)})
    assert assess(read_files([Path("k8s")])).passed
    assert assess(read_files([Path("all.json")])).passed


@pytest.mark.parametrize(
    "documents",
    [
        [kafka(), pool("data", 3, "broker")],
        [kafka(OLD, f"{POOLS}, strimzi.io/kraft: migration"), *SOUND[:2]],
        [kafka(config=CONFIG.replace("3", "${FACTOR}")), pool("all", 3)],
    ],
)
def test_what_the_files_do_not_tell_is_unknown(documents):
    assert audit(*documents).survives is None


@pytest.mark.parametrize(("zones", "survives"), [("abc", True), ("aab", False), ("", None)])
def test_racks_from_node_affinity(zones, survives):
    pools = [pool(f"p{n}", 1, more=ZONE.format(zone)) for n, zone in enumerate(zones)] or [pool("all", 3)]
    result = audit(kafka("    rack: {topologyKey: zone}\n"), *pools, rack=True)
    assert (result.survives, result.survives_rack, result.passed) == (1, survives, bool(survives))
    assert kinds(result, "error") == {True: set(), False: {"rack-loss"}, None: {"no-racks"}}[survives]


def test_one_of_several_clusters_is_chosen_by_name():
    documents = [*SOUND, kafka(OLD, name="other", config="")]
    with pytest.raises(UsageError, match="--cluster shop"):
        audit(*documents)
    assert audit(*documents, cluster="shop").passed
    assert not audit(*documents, cluster="other").passed


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        ([topic("t", "replicas: 1")], "no Kafka resource"),
        ([kafka()], "KafkaNodePools, and none is here"),
        ([kafka(), pool("all", "three")], "not a whole number"),
        ([kafka(), pool("all", 3, "brokers")], 'did you mean "broker"'),
        ([kafka(), pool("all", 3, "controller")], "no broker"),
        ([kafka("    replicas: 3\n  zookeeper: []\n")], "spec.zookeeper must be a mapping"),
        ([kafka(), pool("all", 999)], "limit of 200"),
        ([*SOUND, resource("KafkaTopics", "t", "  replicas: 1\n")], 'did you mean "KafkaTopic"'),
        ([*SOUND, resource("KAFKATOPIC", "t", "  replicas: 1\n")], 'did you mean "KafkaTopic"'),
        ([*SOUND, kafka()], "is also at kafka.yaml:"),
        ([kafka(), pool("all", "{{ .Values.replicas }}")], "helm template"),
        ([*SOUND, "password: *hunter2\n"], "unknown alias"),
    ],
)
def test_bad_input_names_its_cause_and_quotes_no_line(documents, words):
    with pytest.raises(UsageError, match=words) as caught:
        audit(*documents)
    assert "hunter2" not in str(caught.value)

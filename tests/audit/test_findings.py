"""Each file in findings/ is the smallest case of the kind that it is named for; `# here` marks its line."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.compose.cluster import read_cluster
from tests.audit.building import FINDINGS, SAFE, audit, fixed, kinds, kraft, read, with_zookeeper

CASES = sorted(path.stem for path in FINDINGS.glob("*.yaml"))
HARMLESS = {
    "min-isr-1",
    "unclean-election",
    "ignored-setting",
    "even-quorum",
    "combined-quorum",
    "host-listener-broken",
    "bitnami-withdrawn",
    "unpinned-kafka-image",
    "volume-misses-log-dir",
}


def case(kind):
    return assess(read_cluster([FINDINGS / f"{kind}.yaml"], env={}))


@pytest.mark.parametrize("kind", CASES)
def test_a_finding_points_at_its_line_and_has_a_fix(kind):
    result = case(kind)
    finding = next(each for each in result.findings if each.kind == kind)
    assert Path(finding.place.file).read_text().split("\n")[finding.place.line - 1].endswith("# here")
    assert finding.fix
    assert result.passed == (kind in HARMLESS)


def test_a_sound_file_has_nothing_but_a_note():
    assert kinds(case("combined-quorum")) == {"combined-quorum"}


@pytest.mark.parametrize(
    "kind",
    [
        "default-rf-1",
        "offsets-rf-1",
        "txn-rf-1",
        "min-isr-above-offsets-rf",
        "min-isr-equals-rf",
        "min-isr-1",
        "unclean-election",
        "ignored-setting",
        "peers-advertise-localhost",
        "volume-misses-log-dir",
    ],
)
def test_the_suggested_lines_leave_nothing_to_find(kind, tmp_path):
    after = fixed(case(kind), tmp_path)
    assert after.passed
    assert kinds(after) == {"combined-quorum"}


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    chosen=st.dictionaries(st.sampled_from(list(SAFE)), st.integers(1, 5)),
    image=st.sampled_from(["confluentinc/cp-kafka:7.5.0", "apache/kafka:4.2.0", "bitnamilegacy/kafka:3.9.0"]),
    count=st.sampled_from([3, 5]),
)
def test_whatever_the_settings_errors_explain_the_verdict_and_the_fixes_pass(
    tmp_path_factory, chosen, image, count
):
    folder = tmp_path_factory.mktemp("fix")
    prefix = "KAFKA_CFG_" if "bitnami" in image else "KAFKA_"
    result = audit(folder, kraft(image, count, prefix, chosen), survive=count // 2)
    assert result.passed == (not kinds(result, "error"))
    assert fixed(result, folder).passed


def test_errors_come_first():
    severities = [finding.severity for finding in case("latest-needs-kraft").findings]
    assert severities == sorted(severities, key=["error", "warning", "note"].index)
    assert case("latest-needs-kraft").findings[0].kind == "latest-needs-kraft"


def test_a_cluster_that_never_works_does_not_pass_even_when_no_failure_is_asked_for(tmp_path):
    assert not audit(tmp_path, kraft(count=1, settings={}), survive=0).passed
    assert audit(tmp_path, kraft(count=1, settings=dict.fromkeys(SAFE, 1)), survive=0).passed


def test_asking_for_more_failures_names_what_is_short(tmp_path):
    result = audit(tmp_path, kraft(), survive=2)
    assert (result.survives, result.passed) == (1, False)
    assert kinds(result, "error") == {"too-few-replicas", "small-quorum"}


def test_localhost_between_brokers_is_fine_on_the_host_network(tmp_path):
    services = kraft(network_mode="host")
    for n, service in enumerate(services.values(), 1):
        service["environment"] |= {
            "KAFKA_LISTENERS": f"PLAINTEXT://:{n}9092,CONTROLLER://:{n}9093",
            "KAFKA_ADVERTISED_LISTENERS": f"PLAINTEXT://localhost:{n}9092",
            "KAFKA_CONTROLLER_QUORUM_VOTERS": "1@localhost:19093,2@localhost:29093,3@localhost:39093",
        }
    assert audit(tmp_path, services).passed


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"KAFKA_NODE_ID": 1}, "duplicate-id"),
        ({"KAFKA_CONTROLLER_QUORUM_VOTERS": "1@k1:9093,2@k2:9093"}, "quorum-mismatch"),
        ({"KAFKA_CONTROLLER_QUORUM_VOTERS": "1@k2:9093,2@k1:9093,3@k3:9093"}, "quorum-mismatch"),
        ({"KAFKA_CONTROLLER_QUORUM_VOTERS": "1@k1:9092,2@k2:9092,3@k3:9092"}, "quorum-mismatch"),
        ({"KAFKA_PROCESS_ROLES": "broker"}, "quorum-mismatch"),
        ({"KAFKA_KRAFT_CLUSTER_ID": "another"}, "cluster-id-mismatch"),
        ({"KAFKA_KRAFT_CLUSTER_ID": ""}, "cluster-id-mismatch"),
        ({"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://k2:9092"}, "peers-misaddressed"),
        ({"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://k3:9099"}, "peers-misaddressed"),
        ({"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://typo:9092"}, "peers-misaddressed"),
        ({"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://host.docker.internal:9092"}, "peers-misaddressed"),
        ({"KAFKA_ADVERTISED_LISTENERS": "OTHER://k3:9092"}, "will-not-start"),
        ({"KAFKA_ADVERTISED_LISTENERS": "k3:9092"}, "will-not-start"),
    ],
)
def test_a_cluster_that_cannot_form_survives_nothing(tmp_path, change, kind):
    services = kraft("bitnamilegacy/kafka:3.9.0", prefix="KAFKA_CFG_")
    services["k3"]["environment"] |= change
    result = audit(tmp_path, services)
    assert kind in kinds(result, "error")
    assert (result.survives, result.broken, result.passed) == (0, True, False)


def test_three_lone_zookeepers_are_no_ensemble(tmp_path):
    services = with_zookeeper()
    assert audit(tmp_path, services).passed
    for name in ("z1", "z2", "z3"):
        del services[name]["environment"]
    assert "quorum-mismatch" in kinds(audit(tmp_path, services), "error")


def test_a_broker_that_knows_one_zookeeper_of_three_depends_on_it(tmp_path):
    services = with_zookeeper()
    services["k2"]["environment"]["KAFKA_ZOOKEEPER_CONNECT"] = "z3:2181"
    result = audit(tmp_path, services)
    assert result.survives == 0
    assert [stop.nodes for stop in result.outages[0].stops] == [("z3",)]
    assert fixed(result, tmp_path).passed


def test_a_controller_without_the_default_factor_is_named(tmp_path):
    services = kraft(count=5)
    environment = services["k5"]["environment"]
    environment |= {"KAFKA_PROCESS_ROLES": "controller", "KAFKA_LISTENERS": "CONTROLLER://:9093"}
    del environment["KAFKA_DEFAULT_REPLICATION_FACTOR"]
    assert "will-not-start" in kinds(audit(tmp_path, services))
    del environment["KAFKA_ADVERTISED_LISTENERS"]
    finding = audit(tmp_path, services).findings[0]
    assert finding.kind == "default-rf-1"
    assert "on k5" in finding.message
    assert [edit.services for edit in finding.edits] == [("k5",)]


@pytest.mark.parametrize(
    ("variable", "setting"),
    [
        ("KAFKA_MIN_INSYNC_REPLICA", "min.insync.replicas"),
        ("KAFKA_CFG_MIN_INSYNC_REPLICAS", "min.insync.replicas"),
        ("KAFKA_REPLICATION_FACTOR", "default.replication.factor"),
        ("KAFKA_OFFSET_TOPIC_REPLICATION_FACTOR", "offsets.topic.replication.factor"),
        ("KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS", None),
        ("KAFKA_CONFLUENT_LICENSE_TOPIC_REPLICATION_FACTOR", None),
        ("KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR", None),
    ],
)
def test_a_misspelt_variable_is_told_from_a_real_one(tmp_path, variable, setting):
    services = kraft(settings={})
    services["k1"]["environment"][variable] = 2
    found = [each.setting for each in audit(tmp_path, services).findings if each.kind == "ignored-setting"]
    assert found == ([setting] if setting else [])


def test_topics_that_the_file_makes_with_one_replica_are_a_warning(tmp_path):
    services = with_zookeeper("wurstmeister/kafka:2.13-2.8.1")
    services["k1"]["environment"]["KAFKA_CREATE_TOPICS"] = "safe:1:3,orders:6:1:compact"
    services["job"] = {"image": "apache/kafka:4.0.0", "command": "kafka-topics.sh --replication-factor 1"}
    first, second = (each.message for each in audit(tmp_path, services).findings if each.kind == "topic-rf-1")
    assert "makes orders with" in first
    assert second.startswith("job makes topics with 1 replica.")


@pytest.mark.parametrize("host", ["192.168.1.5", "host.docker.internal", "laptop.lan"])
def test_nodes_that_reach_each_other_through_the_host_are_known_to(tmp_path, host):
    services = kraft()
    assert read(tmp_path, services).detour is None
    name, service = next(iter(services.items()))
    for variable in ("KAFKA_ADVERTISED_LISTENERS", "KAFKA_CONTROLLER_QUORUM_VOTERS"):
        environment = service["environment"]
        changed = {**environment, variable: environment[variable].replace(name, host)}
        assert read(tmp_path, {**services, name: {**service, "environment": changed}}).detour == host


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--replication-factor 2", "topic-min-isr-equals-rf"),
        ("--replication-factor=3 --config min.insync.replicas=3", "topic-min-isr-equals-rf"),
        ("--replication-factor 4", "topic-rf-above-brokers"),
        ("--replication-factor 2 --config min.insync.replicas=1", None),
        ("--replication-factor 3", None),
    ],
)
def test_a_jobs_topic_is_judged_by_its_own_factor_and_min_isr(tmp_path, flags, kind):
    script = f"kafka-topics --topic fine --replication-factor 3\nkafka-topics --topic bills {flags}"
    result = audit(
        tmp_path, kraft() | {"job": {"image": "apache/kafka:4.0.0", "command": ["sh", "-c", script]}}
    )
    warnings = [each for each in result.findings if each.severity == "warning"]
    assert [each.kind for each in warnings] == ([kind] if kind else [])
    assert result.passed
    for each in warnings:
        assert each.message.startswith("job makes bills with")
        assert flags in Path(each.place.file).read_text().split("\n")[each.place.line - 1]


@pytest.mark.parametrize(
    ("image", "reason"),
    [("apache/kafka:4.0.0", "with no CFG_"), ("bitnamilegacy/kafka:3.9.0", "wins over it")],
)
def test_of_two_spellings_the_fix_keeps_the_one_that_the_image_reads(tmp_path, image, reason):
    services = kraft(image, prefix="KAFKA_CFG_" if "bitnami" in image else "KAFKA_")
    name = "OFFSETS_TOPIC_REPLICATION_FACTOR"
    services["k3"]["environment"] |= {f"KAFKA_{name}": 1, f"KAFKA_CFG_{name}": 3}
    finding = next(each for each in audit(tmp_path, services).findings if each.kind == "ignored-setting")
    assert reason in finding.message
    assert finding.advice == f"remove KAFKA_CFG_{name}"
    assert [edit.lines for edit in finding.edits] == [(f"KAFKA_{name}: 3",)]


@pytest.mark.parametrize(
    ("ports", "fixes"),
    [
        (["9092:29092"], ['publish "9092:9092" in the ports of k2']),
        (["19092:9092", "9101:9101"], []),
        (["9101:9101"], []),
    ],
)
def test_a_port_for_clients_must_lead_to_a_listener(tmp_path, ports, fixes):
    services = kraft()
    services["k2"]["ports"] = ports
    findings = audit(tmp_path, services).findings
    assert [each.fix for each in findings if each.kind == "host-listener-broken"] == fixes


@pytest.mark.parametrize(("unset", "noted"), [("BROKER_RACK", True), ("ADVERTISED_LISTENERS", False)])
def test_only_unknown_listeners_withhold_the_note_on_host_clients(tmp_path, unset, noted):
    result = audit(tmp_path, kraft(settings=SAFE | {unset: "${UNSET}"}, ports=["9092"]))
    assert ("no-host-listener" in kinds(result)) == noted


@pytest.mark.parametrize(
    ("image", "factor", "exported"),
    [
        ("apache/kafka:4.0.0", "${FACTOR}", True),
        ("${IMAGE}", None, True),
        ("apache/kafka:4.0.0", "many", False),
        ("example/kafka:1", None, False),
    ],
)
def test_only_a_doubt_about_an_unset_variable_says_to_export_it(tmp_path, image, factor, exported):
    services = kraft(image, settings={})
    if factor:
        services["k1"]["environment"]["KAFKA_DEFAULT_REPLICATION_FACTOR"] = factor
    (doubt,) = audit(tmp_path, services).reading.doubts
    assert doubt.advice.startswith("export the variable") == exported


@pytest.mark.parametrize(
    ("image", "variables", "advice"),
    [
        ("debezium/kafka:2.7", {"KAFKA_LOG_DIRS": "/a"}, "remove KAFKA_LOG_DIRS"),
        (
            "bitnami/kafka:3.9",
            {"KAFKA_LOG_DIRS": "/a", "KAFKA_CFG_LOG_DIRS": "/b"},
            "remove KAFKA_CFG_LOG_DIRS",
        ),
        ("apache/kafka:4.0.0", {"KAFKA_CFG_LOG_DIRS": "/a"}, "set it this way: KAFKA_LOG_DIRS: VALUE"),
    ],
)
def test_an_ignored_variable_is_respelled_only_where_that_would_help(tmp_path, image, variables, advice):
    services = kraft(image, prefix="KAFKA_CFG_" if "bitnami" in image else "KAFKA_")
    services["k1"]["environment"] |= variables
    findings = audit(tmp_path, services).findings
    assert [f.advice for f in findings if (f.kind, f.setting) == ("ignored-setting", "log.dirs")] == [advice]

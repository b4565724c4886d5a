"""What Kafka and the images' start scripts refuse. test_against_kafka.py holds the rules to Kafka's own."""

import pytest

from tests.audit.building import SAFE, audit, kinds, kraft, values, with_zookeeper


def changed(services, change):
    environment = services["k2"]["environment"] | change
    services["k2"]["environment"] = {name: value for name, value in environment.items() if value is not None}
    return services


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"KAFKA_CONTROLLER_LISTENER_NAMES": None}, "controller.listener.names is not set"),
        ({"KAFKA_LISTENERS": "PLAINTEXT://:9092"}, "CONTROLLER is not among its listeners"),
        ({"KAFKA_LISTENERS": None}, "CONTROLLER is not among its listeners"),
        ({"KAFKA_LISTENERS": "PLAINTEXT://:9093,CONTROLLER://:9093"}, "two listeners bind port 9093"),
        ({"KAFKA_LISTENERS": "PLAINTEXT://:99092,CONTROLLER://:9093"}, "port does not exist"),
        (
            {"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "PLAINTEXT:PLAINTEXT"},
            "CONTROLLER has no security protocol",
        ),
        ({"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://0.0.0.0:9092"}, "at 0.0.0.0"),
        ({"KAFKA_NODE_ID": None}, "no node.id"),
        ({"KAFKA_BROKER_ID": 9}, "node.id and broker.id differ"),
        ({"KAFKA_MIN_INSYNC_REPLICAS": "two"}, "min.insync.replicas has a value"),
        ({"KAFKA_DELEGATION_TOKEN_MAX_LIFETIME_MS": "1d"}, "delegation.token.max.lifetime.ms has a value"),
        ({"KAFKA_NUM_PARTITIONS": 0, "KAFKA_LOG_RETENTION_HOURS": "${UNSET}"}, "num.partitions has a value"),
        ({"KAFKA_REPLICA_LAG_TIME_MAX_MS": 100}, "is above replica.lag.time.max.ms"),
    ],
    ids=str,
)
def test_settings_that_kafka_refuses_never_pass(tmp_path, change, reason):
    result = audit(tmp_path, changed(kraft(), change), survive=0)
    (finding,) = (each for each in result.findings if each.kind == "will-not-start")
    assert "k2" in finding.message
    assert reason in finding.message
    assert (result.passed, result.broken) == (False, True)


@pytest.mark.parametrize(
    "change",
    [
        {"KAFKA_NUM_PARTITIONS": "${UNSET}"},
        {"KAFKA_CONFIG_PROVIDERS": "env", "KAFKA_NUM_PARTITIONS": "$${env:PARTITIONS}"},
        {"KAFKA_NO_SUCH_SETTING": "x", "KAFKA_AUTO_CREATE_TOPICS_ENABLE": "FALSE"},
        {
            "KAFKA_LISTENERS": "PLAINTEXT://:9092,CONTROLLER://:9093,MY-NET://:9094",
            "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,MY-NET:SSL",
        },
    ],
    ids=str,
)
def test_odd_settings_that_kafka_may_accept_pass(tmp_path, change):
    assert audit(tmp_path, changed(kraft(), change)).passed


@pytest.mark.parametrize(("tag", "passes"), [("3.8.1", False), ("3.9.0", True)])
def test_a_controller_listener_may_be_advertised_from_kafka_3_9(tmp_path, tag, passes):
    change = {"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://k2:9092,CONTROLLER://k2:9093"}
    assert audit(tmp_path, changed(kraft(f"apache/kafka:{tag}"), change)).passed == passes


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"KAFKA_CONTROLLER_LISTENER_NAMES": None}, "unknown"),
        ({"KAFKA_NUM_PARTITIONS": "x"}, "will-not-start"),
    ],
)
def test_an_unknown_image_may_add_a_setting_but_cannot_mend_one(tmp_path, change, kind):
    result = audit(tmp_path, changed(kraft("example/broker:1"), change))
    assert (kinds(result, "error"), result.passed) == ({kind}, False)


@pytest.mark.parametrize(
    "change",
    [{"CLUSTER_ID": None}, {"KAFKA_ADVERTISED_LISTENERS": None}, {"KAFKA_ADVERTISED_PORT": 1}],
    ids=str,
)
def test_the_script_of_confluent_has_demands_of_its_own(tmp_path, change):
    finding = audit(tmp_path, changed(kraft("confluentinc/cp-kafka:7.8.0"), change)).findings[0]
    assert finding.kind == "will-not-start"
    assert next(iter(change)) in finding.message


def test_quotes_that_reach_kafka_are_named_as_the_cause(tmp_path):
    finding = audit(tmp_path, changed(kraft(), {"KAFKA_NUM_PARTITIONS": '"3"'})).findings[0]
    assert (finding.kind, "no quotes" in finding.fix) == ("will-not-start", True)


def debezium(tag, count=3):
    services = kraft(f"quay.io/debezium/kafka:{tag}", count)
    for service in services.values():
        service["environment"] |= {"CLUSTER_ID": "x", "NODE_ID": service["environment"].pop("KAFKA_NODE_ID")}
    return services


@pytest.mark.parametrize(
    ("tag", "errors"),
    [
        ("2.7", set()),
        ("3.1.2.Final", set()),
        ("3.2", {"quorum-mismatch"}),
        ("3.10.0.Final", {"quorum-mismatch"}),
        ("latest", {"quorum-mismatch"}),
        ("${UNSET}", {"unknown"}),
    ],
)
def test_newer_debezium_images_make_each_node_its_own_quorum(tmp_path, tag, errors):
    result = audit(tmp_path, debezium(tag))
    assert (kinds(result, "error"), result.passed) == (errors, not errors)


def test_one_debezium_node_is_rightly_its_own_quorum(tmp_path):
    assert audit(tmp_path, {"kafka": {"image": "quay.io/debezium/kafka:3.3"}}, survive=0).passed


def test_debezium_overwrites_the_kafka_variable_of_the_id(tmp_path):
    services = kraft("debezium/kafka:2.7")
    for service in services.values():
        service["environment"]["CLUSTER_ID"] = "x"
    result = audit(tmp_path, services)
    assert "duplicate-id" in kinds(result, "error")
    assert [each.fix for each in result.findings if each.kind == "ignored-setting"] == [
        "set it this way: NODE_ID: VALUE"
    ]


@pytest.mark.parametrize(("tag", "errors"), [("3.1", set()), ("3.2", {"latest-needs-kraft"})])
def test_newer_debezium_images_have_no_zookeeper_mode(tmp_path, tag, errors):
    services = with_zookeeper(f"quay.io/debezium/kafka:{tag}")
    for name in ("k1", "k2", "k3"):
        environment = services[name]["environment"]
        environment |= {key: environment.pop(f"KAFKA_{key}") for key in ("BROKER_ID", "ZOOKEEPER_CONNECT")}
    assert kinds(audit(tmp_path, services), "error") == errors


@pytest.mark.parametrize(("flag", "errors"), [("", set()), ("--standalone", {"quorum-mismatch"})])
def test_a_command_of_ones_own_may_split_the_quorum_too(tmp_path, flag, errors):
    command = f"sh -c 'kafka-storage.sh format -t x {flag} && /etc/kafka/docker/run'"
    assert kinds(audit(tmp_path, kraft(command=command)), "error") == errors


def test_soldevelo_is_read_as_bitnami(tmp_path):
    result = audit(tmp_path, kraft("soldevelo/kafka:3.9", prefix="KAFKA_CFG_", settings={}))
    assert values(result.reading) == [1, 1, 1, 1, 1]
    assert kinds(result, "error") == {"default-rf-1", "offsets-rf-1", "txn-rf-1"}


@pytest.mark.parametrize(
    ("extra", "passes"),
    [
        ({}, False),
        ({"KAFKA_KRAFT_VERSION": 0}, True),
        (
            {
                "KAFKA_CFG_CONTROLLER_QUORUM_VOTERS": None,
                "KAFKA_CFG_CONTROLLER_QUORUM_BOOTSTRAP_SERVERS": "k1:9093,k2:9093,k3:9093",
                "KAFKA_INITIAL_CONTROLLERS": "1@k1:9093:a,2@k2:9093:b,3@k3:9093:c",
            },
            True,
        ),
    ],
)
def test_soldevelo_keeps_the_voters_only_when_told_to_from_4_1(tmp_path, extra, passes):
    services = kraft("soldevelo/kafka:4.2", prefix="KAFKA_CFG_", settings=SAFE)
    for service in services.values():
        service["environment"] |= extra
    assert audit(tmp_path, services).passed == passes

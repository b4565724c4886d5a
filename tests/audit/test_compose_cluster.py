import pytest

from kafkalab.audit.assessment import assess
from kafkalab.audit.findings import lines_to_add
from kafkalab.audit.nodes import Listener
from kafkalab.audit.sources.compose.cluster import read_cluster
from kafkalab.audit.sources.compose.images import Image
from kafkalab.errors import InputError, UsageError
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, OFFSETS_RF
from tests.audit.building import SAFE, audit, kinds, kraft, read, save, values, with_zookeeper, write

KAFKA, SAMPLE, GOOD, UNKNOWN = [1, 1, 3, 3, 2], [1, 1, 1, 1, 1], [3, 2, 3, 3, 2], [None] * 5


@pytest.mark.parametrize(
    ("reference", "family", "kafka"),
    [
        ("confluentinc/cp-kafka:7.6.1", "cp-kafka", "3.6"),
        ("confluentinc/cp-server:6.2.0-1-ubi8", "cp-kafka", "2.8"),
        ("mirror.example:5000/cp-kafka:8.1.0", "cp-kafka", "4.1"),
        ("confluentinc/cp-kafka-connect:7.6.1", "unknown", None),
        ("standin/apache/kafka:4.3.2", "apache", "4.3.2"),
        ("apache/kafka-native:3.8.0@sha256:ab", "apache", "3.8.0"),
        ("notapache/kafka:3.8.0", "unknown", None),
        ("bitnami/kafka:3.4.1-debian-11-r0", "bitnami", "3.4.1"),
        ("bitnami/kafka:3", "bitnami", "3.9"),
        ("wurstmeister/kafka:2.13-2.7.0", "wurstmeister", "2.7.0"),
        ("wurstmeister/kafka", "wurstmeister", "2.8.1"),
        ("debezium/kafka:2.7", "debezium", None),
        ("strimzi/kafka:0.45.0-kafka-3.9.0", "strimzi", "3.9.0"),
    ],
)
def test_an_image_gives_its_family_and_version(reference, family, kafka):
    image = Image.parse(reference)
    assert (image.family.name, image.kafka) == (family, kafka)


@pytest.mark.parametrize(
    ("image", "unset", "plain", "prefixed"),
    [
        ("confluentinc/cp-kafka:7.9.0", KAFKA, GOOD, KAFKA),
        ("apache/kafka:4.0.0", KAFKA, GOOD, KAFKA),
        ("bitnami/kafka:3.9", SAMPLE, [3, 1, 3, 3, 2], GOOD),
        ("wurstmeister/kafka", SAMPLE, GOOD, SAMPLE),
        ("debezium/kafka:2.7", SAMPLE, GOOD, SAMPLE),
        ("example/broker:1", UNKNOWN, GOOD, GOOD),
    ],
)
def test_each_image_has_its_defaults_and_its_prefix(tmp_path, image, unset, plain, prefixed):
    assert values(read(tmp_path, with_zookeeper(image, settings={}))) == unset
    assert values(read(tmp_path, with_zookeeper(image))) == plain
    with_cfg = {f"CFG_{name}": value for name, value in SAFE.items()}
    assert values(read(tmp_path, with_zookeeper(image, settings=with_cfg))) == prefixed


def test_apache_with_no_setting_is_its_single_node_sample(tmp_path):
    reading = read(tmp_path, {"kafka": {"image": "apache/kafka:4.0.0"}})
    assert (reading.mode, values(reading), reading.doubts) == ("kraft-combined", SAMPLE, ())


def test_a_bitnami_alias_wins_so_the_fix_names_it(tmp_path):
    services = kraft("bitnami/kafka:3.9", prefix="KAFKA_CFG_")
    services["k2"]["environment"]["KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR"] = 1
    reading = read(tmp_path, services)
    assert (reading.effective[OFFSETS_RF].value, reading.effective[OFFSETS_RF].node) == (1, "k2")
    assert lines_to_add(reading.node("k2"), {OFFSETS_RF: "3", "a_b.c-d": "x $y"}) == [
        "KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 3",
        "KAFKA_CFG_A__B_C___D: 'x $$y'",
    ]


def test_debezium_takes_its_identity_from_unprefixed_variables(tmp_path):
    environment = {"CLUSTER_ID": "x", "KAFKA_CONTROLLER_QUORUM_VOTERS": "7@c:9093"}
    services = {
        name: {"image": "debezium/kafka:2.7", "environment": environment | {"NODE_ID": n, "NODE_ROLE": role}}
        for name, n, role in [("c", 7, "controller"), ("b", 8, "broker")]
    }
    reading = read(tmp_path, services)
    assert [(node.id, node.roles) for node in reading.nodes] == [(7, ("controller",)), (8, ("broker",))]
    assert not assess(reading).broken


def test_apache_lays_variables_over_a_mounted_file(tmp_path):
    write(
        tmp_path,
        {"conf/server.properties": "# x\nmin.insync.replicas : 3\ndefault.replication.\\\n  factor=2\n"},
    )
    services = kraft(settings={"MIN_INSYNC_REPLICAS": 2}, volumes=["./conf:/mnt/shared/config"])
    reading = read(tmp_path, services)
    assert values(reading) == [2, 2, 3, 3, 2]
    assert (reading.effective[DEFAULT_RF].file, reading.effective[DEFAULT_RF].line) == (
        str(tmp_path / "conf/server.properties"),
        3,
    )


def test_an_inline_config_counts_as_a_mounted_file(tmp_path):
    services = kraft(settings={}, configs=[{"source": "c", "target": "/mnt/shared/config/server.properties"}])
    path = save(tmp_path, services, configs={"c": {"content": "default.replication.factor=${N}"}})
    assert values(read_cluster([path], env={"N": "3"}))[0] == 3


def test_a_mounted_file_turns_the_variables_of_bitnami_off(tmp_path):
    write(tmp_path, {"server.properties": "broker.id=1\nzookeeper.connect=z1:2181\n"})
    services = with_zookeeper("bitnami/kafka:3.9", count=1, servers=1, prefix="KAFKA_CFG_")
    services["k1"]["volumes"] = ["./server.properties:/bitnami/kafka/config/server.properties"]
    result = audit(tmp_path, services)
    assert values(result.reading) == KAFKA
    assert "ignored-setting" in kinds(result)
    assert lines_to_add(result.reading.node("k1"), {MIN_ISR: "2"}) == ["min.insync.replicas=2"]


def test_a_command_that_starts_kafka_counts_only_its_overrides(tmp_path):
    services = with_zookeeper("strimzi/kafka:0.45.0-kafka-3.9.0", count=1, servers=1)
    services["k1"]["command"] = [
        "sh",
        "-c",
        "bin/kafka-server-start.sh config/server.properties --override zookeeper.connect=z1:2181"
        ' --override "min.insync.replicas=$${KAFKA_MIN_INSYNC_REPLICAS}"'
        " --override transaction.state.log.min.isr=$$(cat /n) --override offsets.topic.replication.factor=4",
    ]
    reading = read(tmp_path, services)
    assert values(reading) == [1, 2, 4, 1, None]
    assert lines_to_add(reading.node("k1"), {DEFAULT_RF: "3", MIN_ISR: "1"}) == [
        "--override default.replication.factor=3",
        "KAFKA_MIN_INSYNC_REPLICAS: 1",
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"command": "bash -c 'export KAFKA_MIN_INSYNC_REPLICAS=3; /etc/kafka/docker/run'"},
        {"command": "bash -c 'echo x >> /opt/kafka/config/server.properties; /etc/kafka/docker/run'"},
        {"command": "bash -c '/scripts/prepare.sh && /etc/kafka/docker/run'"},
        {"command": "bash -c 'source /vars; /etc/kafka/docker/run'"},
        {"entrypoint": "/my/start"},
        {"volumes": ["./run:/etc/kafka/docker/run"]},
        {"environment": {"KAFKA_MIN_INSYNC_REPLICAS": "${UNSET}"}},
        {"environment": {"KAFKA_DEFAULT_REPLICATION_FACTOR": 0}},
        {"environment": {"KAFKA_PROCESS_ROLES": "${UNSET}"}},
        {"environment": {"KAFKA_CONTROLLER_QUORUM_VOTERS": "1@k1:9093,2@k2:9093,3@k3:9093,4@elsewhere:9093"}},
        {"environment": {"KAFKA_MIN_INSYNC_REPLICAS": None}, "env_file": "missing.env"},
        {"environment": {"KAFKA_MIN_INSYNC_REPLICAS": None}, "image": "example/broker:1"},
        {"environment": {"KAFKA_MIN_INSYNC_REPLICAS": None}, "build": "."},
        {"environment": {"KAFKA_MIN_INSYNC_REPLICAS": None}, "volumes": ["conf:/mnt/shared/config"]},
    ],
    ids=str,
)
def test_what_cannot_be_known_does_not_pass(tmp_path, change):
    services = kraft()
    services["k2"] |= change | {"environment": services["k2"]["environment"] | change.get("environment", {})}
    result = audit(tmp_path, services)
    assert (result.survives, result.passed) == (None, False)
    assert kinds(result, "error") == {"unknown"}
    with pytest.raises(UsageError, match="k2"):
        result.reading.spec()


def test_a_mounted_script_is_searched_and_never_run(tmp_path):
    script = f"touch {tmp_path}/ran\nsed -i '/KAFKA_ZOOKEEPER_CONNECT/d' /etc/confluent/docker/configure\n"
    write(tmp_path, {"prepare.sh": script})
    command = "bash -c '/tmp/prepare.sh && /etc/confluent/docker/run'"
    services = kraft("confluentinc/cp-kafka:7.9.0", command=command, volumes=["./prepare.sh:/tmp/prepare.sh"])
    assert audit(tmp_path, services).passed
    assert not (tmp_path / "ran").exists()
    write(tmp_path, {"prepare.sh": "export KAFKA_DEFAULT_REPLICATION_FACTOR=1\n"})
    assert audit(tmp_path, services).survives is None


def test_jobs_and_clients_are_no_brokers(tmp_path):
    services = kraft()
    write(tmp_path, {"all.env": "KAFKA_PROCESS_ROLES=broker\nKAFKA_LISTENERS=PLAINTEXT://:9092\n"})
    services |= {
        "topics": services["k1"] | {"command": "sh -c '/opt/kafka/bin/kafka-topics.sh --create'"},
        "seed": {"image": "confluentinc/cp-kafka:7.9.0", "entrypoint": "/seed.sh"},
        "init": {"image": "apache/kafka:4.0.0", "command": "/run.sh", "volumes": ["./all.env:/run.sh"]},
        "shell": {"image": "bitnami/kafka:3.9", "command": "sleep infinity"},
        "ui": {"image": "kafbat/kafka-ui", "environment": {"KAFKA_CLUSTERS_0_NAME": "x"}},
        "app": {"build": ".", "env_file": "all.env", "environment": {"KAFKA_ZOOKEEPER_CONNECT": "z"}},
        "off": services["k1"] | {"deploy": {"replicas": 0}},
        "extra": services["k1"] | {"profiles": ["more"]},
    }
    assert [node.name for node in read(tmp_path, services).nodes] == ["k1", "k2", "k3"]


def test_replicas_become_numbered_nodes(tmp_path):
    services = with_zookeeper("wurstmeister/kafka", count=1)
    services["k1"]["deploy"] = {"replicas": 3}
    assert "duplicate-id" in kinds(audit(tmp_path, services))
    del (
        services["k1"]["environment"]["KAFKA_BROKER_ID"],
        services["k1"]["environment"]["KAFKA_ADVERTISED_LISTENERS"],
    )
    result = audit(tmp_path, services)
    assert [(node.name, node.service, node.id) for node in result.reading.brokers] == [
        (f"k1-{n}", "k1", None) for n in (1, 2, 3)
    ]
    assert len({node.id for node in result.reading.spec().brokers}) == 3
    assert result.passed


def test_two_clusters_are_never_counted_as_one(tmp_path):
    services = kraft() | {"mirror": {"image": "apache/kafka:4.0.0"}}
    with pytest.raises(UsageError, match="2 separate clusters"):
        read(tmp_path, services)
    assert len(read(tmp_path, services, cluster="k2").nodes) == 3
    assert len(read(tmp_path, services, cluster="mirror").nodes) == 1


@pytest.mark.parametrize(
    ("image", "environment", "port"),
    [
        (
            "confluentinc/cp-zookeeper:7.9.0",
            {"ZOOKEEPER_SERVERS": "z1:2888:3888;z2:2888:3888;z3:2888:3888"},
            2181,
        ),
        (
            "bitnami/zookeeper",
            {"ZOO_SERVERS": "z1:2888:3888::1,z2:2888:3888,z3:2888:3888", "ZOO_PORT_NUMBER": 7},
            7,
        ),
    ],
)
def test_each_zookeeper_image_lists_its_ensemble_its_own_way(tmp_path, image, environment, port):
    services = with_zookeeper() | {f"z{n}": {"image": image, "environment": environment} for n in (1, 2, 3)}
    result = audit(tmp_path, services)
    assert result.passed
    assert result.reading.node("z2").client_port == port


def test_listeners_and_published_ports(tmp_path):
    services = kraft(count=1, ports=["127.0.0.1:19094:9094", "1:9094", "9092"])
    services["k1"]["environment"] |= {
        "KAFKA_LISTENERS": "PLAINTEXT://:9092,CONTROLLER://:9093,HOST://:9094",
        "KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://k1:9092, HOST://localhost:19094",
        "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "PLAINTEXT:PLAINTEXT,CONTROLLER:SSL,HOST:SASL_SSL",
    }
    node = read(tmp_path, services).nodes[0]
    assert node.listeners == (
        Listener("PLAINTEXT", "PLAINTEXT", 9092, "k1", 9092, inter_broker=True),
        Listener("CONTROLLER", "SSL", 9093, None, None, controller=True),
        Listener("HOST", "SASL_SSL", 9094, "localhost", 19094),
    )
    assert node.published == {9094: 19094, 9092: None}


def test_the_lab_has_the_same_shape_under_its_own_names(tmp_path):
    services = kraft(
        "example/broker", count=5, settings=SAFE | {"SSL_KEY_PASSWORD": "hunter2", "NUM_IO_THREADS": 2}
    )
    for n, rack in enumerate(["eu west/1", "eu west/1", "eu west:1", "b", "b"], 1):
        services[f"k{n}"]["environment"]["KAFKA_BROKER_RACK"] = rack
    services["k1"]["environment"]["KAFKA_PROCESS_ROLES"] = "controller"
    reading = read(tmp_path, services)
    options, names = reading.lab_options()
    spec = options.spec()
    assert (spec.mode, spec.kafka) == ("kraft-mixed", "4.3.2")
    assert [(node.name, node.id, node.rack, names[node.name]) for node in spec.nodes] == [
        ("broker-1", 1, "eu-west-1", "k2"),
        ("broker-2", 2, "eu-west-1-2", "k3"),
        ("broker-3", 3, "b", "k4"),
        ("broker-4", 4, "b", "k5"),
        ("controller-1", 101, "eu-west-1", "k1"),
    ]
    assert set(options.settings) == {*reading.effective, "unclean.leader.election.enable"}
    assert "ssl.key.password" not in reading.nodes[0].settings


def test_the_lab_caps_min_isr_only_where_no_topic_would_notice(tmp_path):
    def min_isr(offsets):
        settings = {"MIN_INSYNC_REPLICAS": 2, "OFFSETS_TOPIC_REPLICATION_FACTOR": offsets}
        return read(tmp_path, kraft(settings=settings)).lab_options()[0].settings[MIN_ISR]

    assert (min_isr(offsets=1), min_isr(offsets=3)) == ("1", "2")


def test_a_zookeeper_may_list_itself_as_any_address(tmp_path):
    services = with_zookeeper()
    for name in ("z1", "z2", "z3"):
        environment = services[name]["environment"]
        environment["ZOO_SERVERS"] = environment["ZOO_SERVERS"].replace(name, "0.0.0.0")
    assert audit(tmp_path, services).passed


def test_listeners_that_cannot_be_read_are_said_to_be_unchecked(tmp_path):
    result = audit(tmp_path, kraft(settings=SAFE | {"ADVERTISED_LISTENERS": "PLAINTEXT://${HOST_IP}:9092"}))
    assert kinds(result, "warning") == {"unchecked-listeners"}
    assert result.passed


def test_a_properties_file_is_read_as_java_reads_it(tmp_path):
    text = "! note\\\nmin.insync.\\u0072eplicas=\\u0032\nx=a\\\n  b\n\ndefault.replication.factor\t3\n"
    write(tmp_path, {"conf/server.properties": text})
    effective = read(tmp_path, kraft(settings={}, volumes=["./conf:/mnt/shared/config"])).effective
    assert [(effective[key].value, effective[key].line) for key in (MIN_ISR, DEFAULT_RF)] == [(2, 2), (3, 6)]


@pytest.mark.parametrize(("encoding", "first"), [("utf-8-sig", ""), ("utf-16", "# note\n")])
def test_a_byte_order_mark_that_hides_a_setting_from_kafka_is_refused(tmp_path, encoding, first):
    services, path = kraft(settings={}, volumes=[".:/mnt/shared/config"]), tmp_path / "server.properties"
    path.write_text(f"{first}min.insync.replicas=2\n", encoding=encoding)
    with pytest.raises(InputError, match="byte-order mark"):
        read(tmp_path, services)
    path.write_text("# note\nmin.insync.replicas=2\n", encoding="utf-8-sig")
    assert read(tmp_path, services).effective[MIN_ISR].value == 2


def test_an_escape_that_java_refuses_is_named_by_its_line(tmp_path):
    write(tmp_path, {"conf/server.properties": "a=1\nlog.dirs=C:\\users\\kafka\n"})
    with pytest.raises(InputError) as raised:
        read(tmp_path, kraft(volumes=["./conf:/mnt/shared/config"]))
    assert [problem.line for problem in raised.value.problems] == [2]


@pytest.mark.parametrize(
    ("volume", "job", "expected"),
    [
        (None, False, KAFKA),
        ({"driver": "local", "external": False}, False, KAFKA),
        (None, True, UNKNOWN),
        ({"external": True}, False, UNKNOWN),
        ({"driver_opts": {"o": "bind", "device": "/srv/conf"}}, False, UNKNOWN),
    ],
)
def test_the_projects_own_volume_is_empty_unless_a_job_shares_it(tmp_path, volume, job, expected):
    services = kraft(settings={}, volumes=["conf:/mnt/shared/config"])
    if job:
        services["prepare"] = {"image": "busybox", "volumes": ["conf:/out"]}
    assert values(read_cluster([save(tmp_path, services, volumes={"conf": volume})], env={})) == expected

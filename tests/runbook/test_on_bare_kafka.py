"""The runbooks, carried out on one cluster with no lab: under load, and with an ACL in force."""

import re
from itertools import count

import pytest
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

from kafkalab.audit.sources.kinds import read_files
from kafkalab.cli.lookalikes import copy_of_files
from kafkalab.runbook import migration, removal, upgrade
from kafkalab.runbook.site import Site
from kafkalab.spec import changes
from kafkalab.waiting import wait_until
from kafkalab.workers import Worker
from tests.runbook.machines import Operator, unpack

pytestmark = [pytest.mark.kafka, pytest.mark.extra]

BROKERS = {"kafka-101": "127.0.0.11", "kafka-102": "127.0.0.12", "kafka-103": "127.0.0.13"}
JAAS = "org.apache.kafka.common.security.plain.PlainLoginModule required"
LOGIN = f'{JAAS} username="kafka" password="k" user_kafka="k";'
SETTINGS = f"""\
broker.id={{id}}
listeners=CLIENT://{{host}}:18092,REPL://{{host}}:18093
listener.security.protocol.map=CLIENT:SASL_PLAINTEXT,REPL:SASL_PLAINTEXT
inter.broker.listener.name=REPL
inter.broker.protocol.version=3.5
log.message.format.version=3.5
sasl.enabled.mechanisms=PLAIN
sasl.mechanism.inter.broker.protocol=PLAIN
listener.name.repl.plain.sasl.jaas.config={LOGIN}
listener.name.client.plain.sasl.jaas.config={JAAS} user_shop="s" user_guest="g";
authorizer.class.name=kafka.security.authorizer.AclAuthorizer
super.users=User:kafka
zookeeper.connect=127.0.0.10:18181/kafka
log.dirs={{folder}}/1,{{folder}}/2
log.cleaner.dedupe.buffer.size=2097152
default.replication.factor=2
offsets.topic.replication.factor=2
"""


def client(user):
    servers = ",".join(f"{host}:18092" for host in BROKERS.values())
    login = {"sasl.mechanism": "PLAIN", "sasl.username": user, "sasl.password": user[0]}
    return {"bootstrap.servers": servers, "security.protocol": "SASL_PLAINTEXT", "log_level": 0, **login}


def denied():
    errors, producer = [], Producer({**client("guest"), "topic.metadata.propagation.max.ms": 0})
    producer.produce(
        "orders", "forbidden", on_delivery=lambda error, _: errors.append(error and error.code())
    )
    producer.flush(30)
    return errors == [KafkaError.TOPIC_AUTHORIZATION_FAILED]


def steps(runbook):
    """What comes before the steps, and each step's three parts."""
    before, *rest = re.split(r"(?m)^## Step .*$", runbook.markdown())
    return before, [re.split(r"(?m)^### .*$", step) for step in rest]


class Walk:
    """Carries out steps, and reads each answer as the runbook says to."""

    def __init__(self, operator, site):
        self.operator, self.in_sync = operator, site.in_sync().commands[0]
        self.quorum = site.tool("metadata-quorum", "describe", "--replication")

    def after(self, node, said):
        operator = self.operator
        if node:
            wait_until(
                f"{node} to start", lambda: None if " started" in operator.log(node) else "not yet", 90
            )
        if node in BROKERS:
            operator.until(self.in_sync, r"\A\Z")
        if found := re.search(r'"id":"(.+?)"', said):
            operator.variables["CLUSTER_ID"] = found[1]
        if found := re.search(r'(?s)"kraft_controller_epoch":(\d+).*\n(\d+)\s*\Z', said):
            operator.variables["EPOCH"] = str(max(map(int, found.groups())) + 1)

    def forward(self, step, *answers):
        self.operator.do(step[0], self.after)
        for (_, commands, _), answer in zip(self.operator.blocks(step[1]), answers, strict=True):
            self.operator.until(commands, answer)

    def back(self, step):
        self.operator.do(step[2], self.after)


@pytest.fixture
def operator(tmp_path):
    fill = {
        "controller-1:": "127.0.0.21:",
        "/var/lib/kafka/metadata": str(tmp_path / "controller-1" / "metadata"),
        **{f"<listener.name.repl.plain.sasl.jaas.config of {name}>": LOGIN for name in BROKERS},
    }
    old, new = (unpack(version, tmp_path / version) for version in ("3.9.2", "4.3.2"))
    operator = Operator(tmp_path, old, fill)
    operator.variables |= {"OLD": str(old), "NEW": str(new)}
    for home in (old, new):
        admin = f"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={LOGIN}\n"
        (home / "admin.properties").write_text(admin)
    zookeeper = (
        f"dataDir={tmp_path}/zk\nclientPortAddress=127.0.0.10\nclientPort=18181\nadmin.enableServer=false\n"
    )
    for name, host in BROKERS.items():
        operator.file(name).write_text(SETTINGS.format(id=name[-3:], host=host, folder=tmp_path / name))
    try:
        operator.file("127.0.0.10").write_text(zookeeper)
        operator.sh('bin/zookeeper-server-start.sh -daemon "$CONFIG"', "127.0.0.10")
        for name in BROKERS:
            operator.sh('bin/kafka-server-start.sh -daemon "$CONFIG"', name)
        yield operator
    finally:
        operator.end_all()


def test_a_cluster_with_acls_is_migrated_taken_back_migrated_upgraded_and_made_smaller(operator):
    options = copy_of_files(read_files([operator.file(name) for name in BROKERS]), None)
    site = Site(options.spec(), options.origin)
    walk, nothing = Walk(operator, site), r"\A\Z"
    for name in BROKERS:
        walk.after(name, "")
    operator.sh(site.tool("topics", "--create", "--topic", "orders", "--partitions", "3"))
    operator.sh(
        site.tool("acls", "--add", "--allow-principal", "User:shop", "--producer", "--topic", "orders")
    )
    assert denied()

    producer, ids, results = Producer({**client("shop"), "enable.idempotence": True}), count(), {}

    def write():
        producer.produce("orders", str(next(ids)), on_delivery=lambda e, m: results.update({m.value(): e}))
        producer.poll(0)

    load = Worker("write", write, 0.05)
    try:
        before, (prepare, provision, hybrid, dual, finalize, retire) = steps(migration.runbook(site))
        in_sync, leftover, saving = (commands for _, commands, _ in operator.blocks(before))
        assert operator.sh(in_sync) == "" and "Node does not exist" in operator.sh(leftover, check=False)
        operator.sh(saving)
        walk.forward(prepare, nothing)
        for returning in (True, False):
            walk.forward(provision, r"LeaderId:\s+3001")
            walk.forward(hybrid, nothing, r'"kraft_metadata_offset":\d')
            assert "Completed migration of metadata from ZooKeeper to KRaft" in operator.log("controller-1")
            walk.forward(dual, nothing, nothing)
            assert denied()
            if returning:
                walk.back(dual)
                walk.back(hybrid)
                assert denied()
        walk.forward(finalize, "Leader")
        assert "POST_MIGRATION" in operator.log("controller-1")
        walk.forward(retire, nothing)
        assert denied()

        site = site.at(changes.migrated(site.spec, "finalize"))
        _, (controllers, brokers, min_isr, features) = steps(upgrade.runbook(site, "4.3.2"))
        walk.forward(controllers, "Leader")
        walk.back(controllers)
        walk.forward(controllers, "Leader")
        walk.forward(brokers, nothing)
        walk.forward(min_isr, "min.insync.replicas=1")
        walk.forward(features, r"metadata.version[^\n]*FinalizedVersionLevel: 4.3")
        assert denied()

        operator.home = operator.folder / "4.3.2"
        site = site.at(changes.finalized(changes.upgraded(site.spec, "4.3")))
        _, (cordon, move, stop, _) = steps(removal.runbook(site, site.spec.brokers[2]))
        walk.forward(cordon, r"cordoned.log.dirs=")
        walk.forward(move, r"\A(?!.*in progress).*is completed", r'\A(?!.*"partition").*"partitions":\[\]')
        walk.forward(stop, nothing)
    finally:
        load.close(5)
    load.require_alive()
    assert producer.flush(60) == 0 and set(results.values()) == {None}

    operator.sh(
        site.tool(
            "acls", "--add", "--allow-principal", "User:shop", "--consumer", "--topic=orders", "--group=g"
        )
    )
    consumer, read = Consumer({**client("shop"), "group.id": "g", "enable.auto.commit": False}), []
    consumer.assign([TopicPartition("orders", number, 0) for number in range(3)])
    while batch := consumer.consume(10_000, 5):
        read += (message.value() for message in batch)
    consumer.close()
    print(f"{len(read)} records")
    assert sorted(read) == sorted(results)

"""What `--from` keeps of someone's files, and the runbooks that are written for them."""

import re
import shlex

import pytest

from kafkalab.audit.copying import closer_copy
from kafkalab.audit.sources.kinds import read_files
from kafkalab.runbook import migration, removal, upgrade
from kafkalab.runbook.files import file_of
from kafkalab.runbook.site import Site
from kafkalab.spec import changes
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.settings import AUTHORIZER, KRAFT_AUTHORIZER, ZOOKEEPER_AUTHORIZER, shared_settings

BROKER = f"""\
broker.id={{id}}
listeners=CONTROLLER://:9091,INNER://:9093
advertised.listeners=CONTROLLER://k{{id}}.test:9091,INNER://k{{id}}.test:9093
listener.security.protocol.map=CONTROLLER:SSL,INNER:SSL
control.plane.listener.name=CONTROLLER
inter.broker.listener.name=INNER
inter.broker.protocol.version=2.8
listener.name.inner.ssl.keystore.password=hunter2
{AUTHORIZER}={ZOOKEEPER_AUTHORIZER}
zookeeper.connect=z1:2181,z2:2181,z3:2181/prod/kafka
log.dirs=/a,/b
log.retention.hours=5
plugin.apiKey=hunter2
sasl.oauthbearer.jwks.endpoint.url=https://me:hunter2@issuer.test
default.replication.factor=2
min.insync.replicas=2
offsets.topic.replication.factor=2
transaction.state.log.replication.factor=2
"""


def copied(folder, ids=(101, 102, 103), names=None, text=BROKER):
    for number, name in zip(ids, names or [f"k{each}" for each in ids], strict=True):
        (folder / f"{name}.properties").write_text(text.format(id=number))
    reading = read_files([folder])
    options, dropped = closer_copy(reading, *reading.lab_options())
    return Site(options.spec(), options.origin), dropped


def all_runbooks(site):
    later = site.at(changes.migrated(site.spec, "finalize"))
    books = (
        migration.runbook(site),
        upgrade.runbook(later, "4.3.2"),
        removal.runbook(later, later.spec.brokers[0]),
    )
    return [book.markdown() for book in books]


def test_the_lab_keeps_what_decides_a_migration_and_names_the_rest(tmp_path):
    site, dropped = copied(tmp_path)
    spec = site.spec
    assert ([node.id for node in spec.brokers], spec.log_dirs, spec.zookeeper_path) == (
        [101, 102, 103],
        2,
        "/prod/kafka",
    )
    assert (spec.settings[AUTHORIZER], spec.settings["inter.broker.protocol.version"]) == (
        ZOOKEEPER_AUTHORIZER,
        "2.8",
    )
    assert {"log.retention.hours", "listener.name.inner.ssl.keystore.password"} <= set(dropped)
    assert "hunter2" not in repr(site.origin)
    assert not {"broker.id", "min.insync.replicas", AUTHORIZER} & set(dropped)


@pytest.mark.parametrize("ids", [(0, 1, 2), (98, 99, 100), (101, 102, 103), (1001, 1002, 3001)])
def test_no_new_node_takes_an_id_or_a_name_that_is_in_use(tmp_path, ids):
    spec = changes.migrated(copied(tmp_path, ids)[0].spec, "finalize")
    taken = {(node.name, node.id) for node in spec.nodes} | {spec.newcomer("broker")}
    assert [len(set(column)) for column in zip(*taken, strict=True)] == [7, 7]


def test_each_kraft_node_of_the_lab_and_of_the_runbook_has_krafts_authorizer(tmp_path):
    site, _ = copied(tmp_path)
    for phase, brokers in (("hybrid", ZOOKEEPER_AUTHORIZER), ("dual-write", KRAFT_AUTHORIZER)):
        spec = changes.migrated(site.spec, phase)
        for node in (*spec.brokers, *spec.controllers):
            in_lab = shared_settings(spec, node, {each.name: "" for each in spec.nodes})["replication"][
                AUTHORIZER
            ]
            wanted = brokers if node.is_broker else KRAFT_AUTHORIZER
            assert in_lab == file_of(spec, site.origin, node).settings[AUTHORIZER] == wanted


def test_a_migrations_runbook_is_in_the_users_own_terms(tmp_path):
    text = all_runbooks(copied(tmp_path)[0])[0]
    for line in (
        "On `k101`, `k102` and `k103`, one at a time:",
        "- control.plane.listener.name=CONTROLLER",
        "+ inter.broker.protocol.version=3.9",
        "+ listener.security.protocol.map=CONTROLLER:SSL,INNER:SSL,KRAFT:SSL",
        "+ listener.name.kraft.ssl.keystore.password=<listener.name.inner.ssl.keystore.password of k102>",
        "+ min.insync.replicas=2",
        "+ node.id=103",
        "bin/zookeeper-shell.sh z1:2181,z2:2181,z3:2181/prod/kafka get /cluster/id",
    ):
        assert line in text.splitlines()
    assert "hunter2" not in text and "broker-1" not in text


@pytest.mark.parametrize("own", [True, False])
def test_every_step_has_a_wait_and_a_way_back_until_the_one_point_of_no_return(tmp_path, own):
    site = copied(tmp_path)[0] if own else Site(ClusterOptions(mode="zookeeper", brokers=4).spec(), None)
    for text in all_runbooks(site):
        before, _ = text.split("This step is the point of no return")
        assert text.count("## Step ") == text.count("### Wait") == text.count("### The way back")
        assert "There is none." not in before and not re.search(r"\brm\b|deleteall", text)


def test_ids_that_kafka_generated_are_never_made_up(tmp_path):
    migrating, _, removing = all_runbooks(copied(tmp_path, text=BROKER.removeprefix("broker.id={id}"))[0])
    assert "+ broker.id.generation.enable=false" in migrating
    assert "--broker-list '<id of k102>,<id of k103>'" in removing and "--id '<id of k101>'" in removing


def test_controllers_that_do_not_log_in_can_still_elect_a_leader(tmp_path):
    site, _ = copied(tmp_path, text=BROKER.replace(":SSL", ":PLAINTEXT"))
    spec = changes.migrated(site.spec, "provision")
    in_lab = shared_settings(spec, spec.controllers[0], {each.name: "" for each in spec.nodes})["replication"]
    assert (
        in_lab["super.users"] == "User:ANONYMOUS" and "+ super.users=User:ANONYMOUS" in all_runbooks(site)[0]
    )


def test_a_name_stays_a_name_in_a_command_and_in_markdown(tmp_path):
    plain = re.sub(r"advertised.*\n", "", BROKER)
    for text in all_runbooks(copied(tmp_path, names=["a `x`", "b$(id)", "c;```"], text=plain)[0]):
        assert "`` a `x` ``" in text
        command = next(line for line in text.splitlines() if line.startswith("bin/kafka-topics.sh"))
        assert shlex.split(command)[2] == "a `x`:9093,b$(id):9093,c;```:9093"

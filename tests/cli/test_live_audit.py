"""The live audit from its flags to its report, on made-up answers."""

import json
import socket

import pytest

from kafkalab.cli.flags import ClusterFlags
from kafkalab.cluster import snapshot
from kafkalab.cluster.handshakes import WrongCredentials
from kafkalab.cluster.snapshot import UnreachableBroker, take_snapshot
from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import LabError, UsageError
from tests.cli.test_audit import run
from tests.made_up_cluster import QUORUM, SETTINGS, MadeUpCluster
from tests.secured_broker import METADATA, SecuredBroker

SOUND = {"orders": [[1, 2, 3], [2, 3, 1]], "__consumer_offsets": [[3, 1, 2]]}
GUARDED = SETTINGS | {"authorizer.class.name": "StandardAuthorizer"}


def audited(cluster, *flags):
    done = run("--bootstrap-server", cluster.bootstrap, "--json", *flags)
    document = json.loads(done.stdout)
    assert done.exit_code == (not document["passed"])
    return document


def errors(document):
    return [(each["kind"], each["topics"]) for each in document["findings"] if each["severity"] == "error"]


def test_a_sound_cluster_passes_with_the_keys_of_any_audit(pytestconfig):
    with MadeUpCluster(SOUND) as cluster:
        document = audited(cluster)
    files = json.loads(run(pytestconfig.rootpath / "tests/audit/findings/txn-rf-1.yaml", "--json").stdout)
    assert files.keys() <= document.keys()
    assert (document["passed"], document["survives"]) == (True, 1)
    assert [(each["kind"], each["severity"]) for each in document["findings"]] == [
        ("controllers-only", "note")
    ]
    assert (document["kafka"], document["mode"], document["controllers"]) == ("3.9", "kraft", 3)


def test_the_report_names_the_broker_the_topic_and_the_cause():
    with MadeUpCluster(SOUND | {"old": [[2]], "strict": [[1, 3, 2]]}, own_min_isr={"strict": 3}) as cluster:
        document, text = audited(cluster), run("--bootstrap-server", cluster.bootstrap).stdout
    assert errors(document) == [("topic-rf-1", ["old"]), ("topic-min-isr-equals-rf", ["strict"])]
    assert ["broker-2", "2", "topics", "1", "topic", "ok", "unused", "ok"] in map(
        str.split, text.splitlines()
    )
    assert "offline: 1 partition of old" in text


def test_it_sends_only_requests_that_read_and_names_no_topic_that_may_not_exist():
    with MadeUpCluster(SOUND, settings=GUARDED, hidden=["orders"]) as cluster:
        audited(cluster)
    names = {request.name.removesuffix("Request") for request in cluster.asked}
    assert names == {"ApiVersions", "Metadata", "DescribeConfigs", "DescribeLogDirs", "DescribeQuorum"}
    lookups = [request for request in cluster.asked if request.name == "MetadataRequest"]
    assert not any(request.allow_auto_topic_creation for request in lookups)
    assert {topic.name for request in lookups for topic in request.topics or ()} == {"orders"}


@pytest.mark.parametrize(
    ("differences", "topics"),
    [
        ({"hidden": ["orders"]}, [["orders"]]),
        ({"secret": ["orders"]}, [["orders"]]),
        ({"denied": True}, [[]] * 3),
    ],
)
def test_what_it_may_not_read_is_unknown(differences, topics):
    with MadeUpCluster(SOUND, settings=GUARDED, **differences) as cluster:
        document, text = audited(cluster), run("--bootstrap-server", cluster.bootstrap, "--survive", 0).stdout
    assert (document["passed"], document["survives"]) == (False, None)
    assert errors(document) == [("unknown", names) for names in topics]
    assert {outage["safe"] for outage in document["outages"]} == {None}
    assert "none" not in text.split()
    assert "FAIL" in text


def test_a_rack_that_may_hold_the_controllers_is_not_called_safe():
    with MadeUpCluster(SOUND, racks=3) as cluster:
        outages = audited(cluster)["outages"]
    assert [each["safe"] for each in outages if each["down"].startswith("rack")] == [None] * 3


def test_a_voter_that_is_silent_leaves_none_to_spare():
    with MadeUpCluster(SOUND, voters={101: 0, 102: 400, 103: 60_000}) as cluster:
        document = audited(cluster)
    assert errors(document) == [("voter-down", [])]
    assert [each["down"] for each in document["outages"] if not each["safe"]] == [
        "controller-101",
        "controller-102",
    ]


@pytest.mark.parametrize("offers", [{}, {QUORUM: 0}], ids=["not described", "no times"])
def test_a_kraft_quorum_whose_health_is_not_told_is_unknown(offers):
    with MadeUpCluster(SOUND, voters={101: 0, 102: 0, 103: 60_000}) as cluster:
        del cluster.offers[QUORUM]
        cluster.offers |= offers
        document = audited(cluster)
    assert (document["passed"], document["survives"], errors(document)) == (False, None, [("unknown", [])])


@pytest.mark.parametrize(
    ("answering", "spoil"),
    [
        ("_configs", lambda answer: answer.results.clear()),
        ("_configs", lambda answer: [setattr(c, "value", None) for r in answer.results for c in r.configs]),
        ("_quorum", lambda answer: answer.topics.clear()),
        ("_quorum", lambda answer: answer.topics[0].partitions[0].current_voters.clear()),
    ],
    ids=["no results", "no values", "no quorum", "no voters"],
)
def test_an_answer_with_parts_missing_is_unknown(monkeypatch, answering, spoil):
    whole = getattr(MadeUpCluster, answering)

    def spoilt(*arguments):
        spoil(answer := whole(*arguments))
        return answer

    monkeypatch.setattr(MadeUpCluster, answering, spoilt)
    with MadeUpCluster(SOUND) as cluster:
        document = audited(cluster)
    assert (document["survives"], {kind for kind, _ in errors(document)}) == (None, {"unknown"})


def test_the_address_of_a_controller_is_named_as_that():
    with MadeUpCluster(SOUND) as cluster:
        del cluster.offers[METADATA]
        with pytest.raises(LabError, match="is a controller's listener"):
            take_snapshot(cluster.bootstrap)


@pytest.mark.parametrize(("servers", "code"), [("a:2181,b:2181,c:2181/kafka", 0), ("127.0.0.1:2181", 1)])
def test_zookeeper_mode_passes_only_if_its_quorum_may_go_unchecked_and_is_large_enough(servers, code):
    settings = SETTINGS | {"process.roles": "", "zookeeper.connect": servers}
    with MadeUpCluster(SOUND, settings=settings) as cluster:
        del cluster.offers[QUORUM]
        assert run("--bootstrap-server", cluster.bootstrap).exit_code == 1
        assert run("--bootstrap-server", cluster.bootstrap, "--allow-unchecked=quorum").exit_code == code


def test_a_request_that_a_managed_service_ignores_costs_only_what_needed_it(monkeypatch):
    monkeypatch.setattr(MadeUpCluster, "_disks", lambda *_: (_ for _ in ()).throw(OSError()))
    with MadeUpCluster(SOUND | {"old": [[2]]}, settings=GUARDED) as cluster:
        assert {kind for kind, _ in errors(audited(cluster))} == {"unknown", "topic-rf-1"}
        assert errors(audited(cluster, "--allow-unchecked", "hidden-topics")) == [("topic-rf-1", ["old"])]


def test_a_broker_with_no_min_isr_is_said_to_be_no_kafka():
    settings = {key: value for key, value in SETTINGS.items() if key != "min.insync.replicas"}
    with MadeUpCluster(SOUND, settings=settings) as cluster:
        document = audited(cluster)
    assert not document["passed"] and "Redpanda" in json.dumps(document["findings"])


def test_stop_answers_one_question_and_can_wait(monkeypatch):
    monkeypatch.setattr("kafkalab.cli.audit._LOOK_EVERY", 0.01)
    with MadeUpCluster(SOUND | {"old": [[2]]}) as cluster:
        assert audited(cluster, "--stop", "broker-3")["reason"] == "broker-3 can be stopped now."
        assert not audited(cluster, "--stop", "1,3")["passed"]
        assert "old" in audited(cluster, "--stop", "2", "--wait", "50ms")["reason"]
        states = iter([NoAnswer("no answer"), take_snapshot(cluster.bootstrap)])
    with MadeUpCluster(SOUND) as cluster:

        def read(*arguments):
            if isinstance(state := next(states, None), Exception):
                raise state
            return state or take_snapshot(cluster.bootstrap)

        monkeypatch.setattr("kafkalab.cli.lookalikes.read_live", read)
        assert audited(cluster, "--stop", "2", "--wait", "10m")["passed"]
    assert next(states, None) is None


def test_a_controller_that_has_only_just_been_stopped_is_not_counted_on(monkeypatch):
    monkeypatch.setattr("kafkalab.cli.audit._VOTER_GONE", 0)
    looks = []
    for silent in (2900, 6400):
        with MadeUpCluster(SOUND, voters={101: 0, 102: silent, 103: 0}) as cluster:
            looks.append(take_snapshot(cluster.bootstrap))
    monkeypatch.setattr("kafkalab.cli.lookalikes.read_live", lambda *_: looks.pop(0))
    assert "no majority" in audited(cluster, "--stop", "103")["reason"]


def test_a_pass_says_that_zookeeper_was_not_checked():
    with MadeUpCluster(SOUND, settings=SETTINGS | {"process.roles": ""}) as cluster:
        del cluster.offers[QUORUM]
        done = run("--bootstrap-server", cluster.bootstrap, "--allow-unchecked", "quorum")
    assert done.exit_code == 0
    assert " ".join(done.stdout.split()).endswith(
        "any one broker, for the topics that it has now. The quorum was not checked."
    )


def test_the_terminal_shows_the_worst_few_of_a_large_cluster():
    topics = {f"t{n}": [[n % 25 + 1]] * (1 + 9 * (n == 24)) for n in range(200)}
    with MadeUpCluster(topics, brokers=25) as cluster:
        text = run("--bootstrap-server", cluster.bootstrap).stdout
    assert "209 partitions of 200 topics (t24," in " ".join(text.split())
    assert "--json has the other 8" in text
    assert text.index("broker-25 ") < text.index("broker-1 ")
    assert len(text.splitlines()) < 60


def test_each_wrong_advertised_address_has_its_own_message(monkeypatch):
    monkeypatch.setattr(snapshot, "_GREETING", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as mute, MadeUpCluster({}, cluster_id="other") as other:
        for address, words in (
            (mute.getsockname(), "cannot be reached from here"),
            (other.advertised[2], "another cluster"),
            (None, "another broker"),
        ):
            with MadeUpCluster(SOUND) as cluster:
                cluster.advertised[2] = address or cluster.advertised[1]
                with pytest.raises(UnreachableBroker, match=f"broker 2 advertises 127.0.0.1:.*{words}"):
                    take_snapshot(cluster.bootstrap)


def test_a_bootstrap_server_that_is_down_is_passed_over():
    with socket.socket() as closed, MadeUpCluster(SOUND) as cluster:
        closed.bind(("127.0.0.1", 0))
        dead = "{}:{}".format(*closed.getsockname())
        assert len(take_snapshot(f"{dead}, PLAINTEXT://{cluster.bootstrap}").brokers) == 3
        with pytest.raises(NoAnswer, match="no Kafka broker answers"):
            take_snapshot(dead)


def test_the_command_config_is_used(tmp_path):
    lines = [
        "security.protocol=SASL_PLAINTEXT",
        "sasl.mechanism=PLAIN",
        "sasl.username=app",
        "sasl.password=no",
    ]
    (tmp_path / "client.properties").write_text("\n".join(lines))
    with SecuredBroker(mechanism="PLAIN") as broker:
        address = "{}:{}".format(*broker.address)
        done = run("--bootstrap-server", address, "--command-config", tmp_path / "client.properties")
    assert isinstance(done.exception, WrongCredentials)


@pytest.mark.parametrize(
    "flags",
    [
        ["--bootstrap-server", "no-port"],
        ["--bootstrap-server", ""],
        ["--bootstrap-server", "127.0.0.1:99999"],
        ["--bootstrap-server", "no-port", "compose.yaml"],
        ["--command-config", "client.properties"],
    ],
)
def test_flags_that_cannot_work(flags):
    assert isinstance(run(*flags).exception, UsageError)


def test_a_lab_from_a_large_cluster_is_small_and_holds_no_way_back_to_it():
    with MadeUpCluster(SOUND, brokers=12, racks=3) as cluster:
        options = ClusterFlags(from_cluster=cluster.bootstrap).options()
    spec = options.spec()
    assert [len(nodes) for nodes in spec.racks.values()] == [2, 2, 2]
    assert (spec.kafka, spec.mode, len(spec.quorum), spec.min_isr) == ("3.9.2", "kraft", 3, 2)
    assert "127.0.0.1" not in repr(options)


def test_a_login_with_no_cluster_to_copy_is_refused():
    with pytest.raises(UsageError, match="needs --from-cluster"):
        ClusterFlags(command_config="client.properties").options()

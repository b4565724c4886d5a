import pytest

from kafkalab.errors import UsageError
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, OFFSETS_RF, TXN_MIN_ISR, TXN_RF, NodeSpec
from kafkalab.spec.options import ClusterOptions as Options

MIXED = (
    NodeSpec("broker-1", 1, ("broker", "controller")),
    NodeSpec("broker-2", 2, ("broker",)),
    NodeSpec("controller-1", 101, ("controller",)),
)


def shape(**options):
    return [(node.name, node.id, *node.roles) for node in Options(**options).spec().nodes]


def racks(**options):
    return {rack: [node.name for node in nodes] for rack, nodes in Options(**options).spec().racks.items()}


def test_the_defaults():
    spec = Options().spec()
    assert spec.summary == "Kafka 4.3.2 · kraft · 3 brokers, 3 controllers"
    assert (spec.replication_factor, spec.min_isr, spec.timers, spec.racks) == (3, 2, "fast", {})


def test_each_mode_has_its_own_nodes():
    assert shape(brokers=1, controllers=1) == [("broker-1", 1, "broker"), ("controller-1", 101, "controller")]
    assert shape(mode="zookeeper", brokers=1, controllers=1) == [
        ("broker-1", 1, "broker"),
        ("zookeeper-1", 1, "zookeeper"),
    ]
    assert shape(mode="kraft-combined", brokers=2) == [
        ("broker-1", 1, "broker", "controller"),
        ("broker-2", 2, "broker"),
    ]
    assert len(Options(mode="kraft-combined", brokers=5).spec().quorum) == 3
    assert Options(nodes=MIXED).spec().mode == "kraft-mixed"


def test_an_id_names_the_broker_and_never_the_zookeeper_server():
    spec = Options(mode="zookeeper", brokers=1).spec()
    assert [spec.name_of(1), spec.name_of(2)] == ["broker-1", "node 2"]


@pytest.mark.parametrize(
    ("options", "factor", "min_isr"),
    [
        (Options(brokers=1), "1", "1"),
        (Options(brokers=2), "2", "1"),
        (Options(brokers=7), "3", "2"),
        (Options(brokers=5, replication_factor=5, min_isr=4), "5", "4"),
        (Options(settings={DEFAULT_RF: "2", MIN_ISR: "2"}), "2", "2"),
    ],
)
def test_internal_topics_follow_the_factor_and_the_minimum(options, factor, min_isr):
    assert options.spec().settings == {
        **dict.fromkeys([DEFAULT_RF, OFFSETS_RF, TXN_RF], factor),
        **dict.fromkeys([MIN_ISR, TXN_MIN_ISR], min_isr),
    }


def test_a_setting_outranks_what_would_follow():
    spec = Options(settings={OFFSETS_RF: "1"}).spec()
    assert (spec.number(OFFSETS_RF), spec.number(TXN_RF)) == (1, 3)


@pytest.mark.parametrize(
    ("options", "version"),
    [
        (Options(kafka="4.1"), "4.1.2"),
        (Options(kafka="4.0.2"), "4.0.2"),
        (Options(kafka="4"), "4.4.0"),
        (Options(mode="zookeeper"), "3.9.2"),
    ],
)
def test_a_short_version_means_the_newest_of_its_line(options, version):
    assert options.spec().kafka == version


def test_the_nearest_runnable_version():
    asked = ["2.8.1", "4.1.0", "5.0.0"]
    assert [versions.nearest(version, zookeeper=False) for version in asked] == ["3.9.2", "4.1.2", "4.4.0"]
    assert versions.nearest("4.1.0", zookeeper=True) == "3.9.2"


@pytest.mark.parametrize(
    ("options", "cause", "fix"),
    [
        (Options(replication_factor=4), "the replication factor is 4", "raise --brokers"),
        (Options(settings={DEFAULT_RF: "4"}), "the replication factor is 4", "raise --brokers"),
        (Options(replication_factor=2, min_isr=3), "min.insync.replicas is 3", "lower --min-isr"),
        (Options(min_isr=0), "min.insync.replicas is 0", "from 1 to 3"),
        (Options(brokers=0), "the number of brokers is 0", "from 1 to 50"),
        (Options(brokers=51), "the number of brokers is 51", "from 1 to 50"),
        (Options(brokers=True), "the number of brokers is True", "whole number"),
        (Options(brokers="3"), "the number of brokers is '3'", "whole number"),
        (Options(controllers=10), "the size of the quorum is 10", "from 1 to 9"),
        (Options(mode="kraft-combined", controllers=5), "controllers is 5", "use --mode kraft"),
        (Options(mode="zookeeper", kafka="4.3"), "4.3.2 has no ZooKeeper mode", "use --kafka 3.9"),
        (Options(mode="zookeper"), 'unknown mode "zookeper"', 'did you mean "zookeeper"?'),
        (Options(timers="slow"), 'unknown timers "slow"', "choose from: fast, kafka"),
        (Options(kafka="4.3.9"), 'unknown Kafka version "4.3.9"', "4.3.2"),
        (Options(kafka=""), 'unknown Kafka version ""', "4.3.2"),
        (Options(settings={MIN_ISR: "two"}), 'min.insync.replicas is "two"', "whole number"),
        (Options(min_isr=1, settings={MIN_ISR: "2"}), "given twice, as 1 and as 2", "keep one"),
        (Options(nodes=MIXED, brokers=3), "the cluster to copy has 2", "leave out one"),
        (Options(racks=4), "the number of racks is 4", "every rack needs a broker"),
        (Options(racks=2, rack={"a": ("broker-1",)}), "--racks and --rack", "use one"),
        (Options(rack={"a": ("broker-1",)}), "no rack holds broker-2, broker-3", "--rack"),
        (Options(rack={"a": ("broker-1",), "b": ("broker-1",)}), "in two racks, a and b", "keep it in one"),
        (Options(rack={"a": ("brokr-1",)}), 'no node "brokr-1"', 'did you mean "broker-1"?'),
        (Options(rack={"a\nb": ("broker-1",)}), "cannot name a rack", "letters, digits"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause_and_fix(options, cause, fix):
    with pytest.raises(UsageError) as caught:
        options.spec()
    assert cause in caught.value.message
    assert fix in str(caught.value)


def test_racks_spread_the_brokers_and_the_quorum():
    assert racks(racks=2) == {
        "rack-a": ["broker-1", "broker-3", "controller-1", "controller-3"],
        "rack-b": ["broker-2", "controller-2"],
    }


def test_named_racks_may_leave_the_quorum_outside():
    placed = {"east": ("broker-1", "controller-1"), "west": ("broker-2", "broker-3")}
    assert racks(rack=placed) == {"east": ["broker-1", "controller-1"], "west": ["broker-2", "broker-3"]}
    spec = Options(rack=placed).spec()
    assert spec.rack("rack-west") == spec.rack("west") == spec.brokers[1:]
    assert spec.rack("north") == ()


def test_what_is_left_open_is_inherited():
    base = Options(mode="zookeeper", brokers=5, settings={"a.b": "base", "c.d": "base"})
    assert Options(brokers=4, settings={"a.b": "mine"}).over(base) == Options(
        mode="zookeeper", brokers=4, settings={"a.b": "mine", "c.d": "base"}
    )


@pytest.mark.parametrize(
    ("mine", "expected"), [(Options(brokers=2), (2, 2)), (Options(replication_factor=1), (1, 1))]
)
def test_an_inherited_factor_and_minimum_are_capped_to_fit(mine, expected):
    spec = mine.over(Options(replication_factor=3, min_isr=3)).spec()
    assert (spec.replication_factor, spec.min_isr) == expected


def test_one_way_of_placing_racks_replaces_the_other():
    base = Options(rack={"a": ("broker-1", "broker-2", "broker-3")})
    assert list(Options(racks=2).over(base).spec().racks) == ["rack-a", "rack-b"]


def test_a_flag_outranks_an_inherited_setting_of_the_same_meaning():
    compose_file = Options(settings={DEFAULT_RF: "3", MIN_ISR: "2"})
    spec = Options(replication_factor=2, min_isr=1).over(compose_file).spec()
    assert (spec.replication_factor, spec.min_isr) == (2, 1)


def test_nothing_is_inherited_from_a_lab_that_does_not_go_with_the_flags():
    lab = Options(kafka="4.3", brokers=5)
    assert Options(timers="kafka").inheriting(lab) == Options(kafka="4.3", brokers=5, timers="kafka")
    assert Options(mode="zookeeper").inheriting(lab) == Options(mode="zookeeper")


def test_an_authorizer_that_would_shut_the_lab_out_is_refused():
    closed = {"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}
    with pytest.raises(UsageError, match=r"(?s)refuse each other.*allow\.everyone"):
        Options(settings=closed | {"super.users": "User:admin"}).spec()
    for way_in in ({"allow.everyone.if.no.acl.found": "TRUE"}, {"super.users": "User:a; User:ANONYMOUS"}):
        assert Options(settings=closed | way_in).spec().settings.items() >= closed.items()


def test_an_authorizer_of_the_users_own_is_left_to_its_own_rules():
    own = {"authorizer.class.name": "com.example.Authorizer"}
    assert Options(settings=own).spec().settings.items() >= own.items()

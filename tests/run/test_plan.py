from dataclasses import replace

import pytest

from kafkalab.errors import UsageError
from kafkalab.lab.blueprints import Hosting
from kafkalab.run.labs import LabProvider, LabRules
from kafkalab.run.plan import Asked, PlannedRun, comparisons, plan, touched
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.scenario.catalogue import bundled_scenarios, find
from kafkalab.spec.options import ClusterOptions as Options
from kafkalab.system.description import Description

SPEC = Options().spec()
THEIRS = Blueprint("attached-shop", "attached", "no-process-has-this", "", SPEC, {})


def planned(*names, flags=None, acks=None, compare=(), **more):
    asked = comparisons(Asked(Options(**flags or {}), acks=acks), compare)
    return plan([(name, find(name)) for name in names], asked, **more)


@pytest.fixture
def pinning(tmp_path):
    """A scenario file with these blocks."""

    def write(blocks):
        file = tmp_path / "mine.yaml"
        file.write_text(f"{blocks}\nsteps:\n  - expect: {{isr: all}}\n")
        return str(file)

    return write


def test_pins_stand_then_flags_then_the_running_lab_then_the_defaults(pinning):
    [play] = planned(
        pinning("cluster: {brokers: 4}"),
        flags={"min_isr": 3},
        running=Options(brokers=5, min_isr=1, kafka="4.1"),
    )
    spec = play.spec
    assert (len(spec.brokers), spec.min_isr, spec.kafka, len(spec.quorum)) == (4, 3, "4.1.2", 3)


@pytest.mark.parametrize("name", ["leader-kill", "not-enough-replicas", "client-safety"])
def test_the_unpinned_scenarios_test_the_users_own_settings(name):
    lab = Options(mode="zookeeper", brokers=5, min_isr=3)
    assert [play.spec for play in planned(name, running=lab)] == [lab.spec()]


def test_a_running_lab_that_cannot_go_with_a_pin_lends_nothing(pinning):
    [play] = planned(pinning("cluster: {mode: zookeeper}"), running=Options(kafka="4.3", brokers=5))
    assert (play.spec.kafka, len(play.spec.brokers)) == ("3.9.2", 3)


@pytest.mark.parametrize(
    ("blocks", "flags", "said"),
    [
        ("cluster: {brokers: 3}", {"brokers": 5}, "pins brokers to 3, and 5 is asked for"),
        ("cluster: {kafka: 3.9}", {"kafka": "4.3"}, "pins kafka to 3.9.2, and 4.3.2 is asked for"),
        ("topic: {min_isr: 2}", {"min_isr": 1}, "pins min-isr to 2, and 1 is asked for"),
        ("topic: {min_isr: 2}", {"settings": {"min.insync.replicas": "1"}}, "pins min-isr to 2, and 1"),
        ("topic: {replicas: [broker-1]}", {"replication_factor": 3}, "pins replication-factor to 1, and 3"),
        ("cluster: {set: {num.io.threads: 1}}", {"settings": {"num.io.threads": "2"}}, "threads to 1, and 2"),
    ],
)
def test_a_flag_that_contradicts_a_pin_is_refused(pinning, blocks, flags, said):
    with pytest.raises(UsageError, match=said) as caught:
        planned(pinning(blocks), flags=flags)
    assert "kafkalab scenarios show mine" in str(caught.value)


@pytest.mark.parametrize(
    ("blocks", "flags"),
    [
        ("cluster: {brokers: 2}", {"replication_factor": 3}),
        ("cluster: {replication_factor: 2}", {"min_isr": 3}),
        ("cluster: {rack: {a: [broker-1, broker-2, broker-3]}}", {"racks": 3}),
    ],
)
def test_a_flag_is_never_bent_to_fit_a_pin(pinning, blocks, flags):
    with pytest.raises(UsageError):
        planned(pinning(blocks), flags=flags)


def test_a_flag_that_repeats_a_pin_in_other_words_is_no_contradiction(pinning):
    [play] = planned(pinning("cluster: {kafka: 4.1}"), flags={"kafka": "4.1.2"})
    assert play.spec.kafka == "4.1.2"


def test_acks_fills_an_open_producer_and_cannot_change_a_pinned_one():
    assert planned("leader-kill", acks="1")[0].scenario.producer.acks == "1"
    with pytest.raises(UsageError, match="pins acks to 1, and all is asked for"):
        planned("invisible-writes", acks="all")


def test_a_producer_that_librdkafka_would_refuse_is_refused_before_any_lab(pinning):
    with pytest.raises(UsageError, match=r"the producer refuses its settings.*no\.such\.setting"):
        planned(pinning("producer: {config: {no.such.setting: 1}}"))


def test_each_variant_is_a_run_unless_some_are_chosen():
    assert [play.variant for play in planned("quorum-size")] == ["three", "four", "five"]
    assert [len(play.spec.quorum) for play in planned("quorum-size", variants=["five"])] == [5]
    with pytest.raises(UsageError, match=r'(?s)no variant "fiv".*did you mean "five"'):
        planned("quorum-size", variants=["fiv"])


def test_choosing_a_variant_keeps_a_named_scenario_that_has_none():
    plays = planned("leader-kill", "quorum-size", variants=["five"])
    assert [play.scenario.name for play in plays] == ["leader-kill", "quorum-size"]


def test_a_scenario_that_needs_racks_gets_three_unless_flags_place_them():
    assert list(planned("zone-outage")[0].spec.racks) == ["rack-a", "rack-b", "rack-c"]
    assert list(planned("zone-outage", flags={"racks": 2})[0].spec.racks) == ["rack-a", "rack-b"]


def test_loss_disks_and_new_brokers_need_a_lab_of_their_own():
    plays = planned("leader-kill", "isolated-leader", "disk-wipe", "add-broker")
    assert [(play.scenario.name, play.variant) for play in plays if not play.needs_own_lab] == [
        ("leader-kill", None),
        ("isolated-leader", "acks-all"),
    ]


def test_such_a_scenario_is_refused_where_only_the_users_lab_will_do():
    labs = LabProvider(LabRules(only_there=True), object(), print)
    with pytest.raises(UsageError, match=r"disk-wipe cannot run on a lab of yours.*damages a disk"):
        labs.check(planned("disk-wipe")[0])


def test_under_all_a_misfit_is_skipped_with_its_reason():
    plays = planned(*bundled_scenarios(), flags={"mode": "zookeeper"}, skip_misfits=True)
    skipped = {(run.scenario, run.variant): run for run in plays if not isinstance(run, PlannedRun)}
    assert {run.verdict for run in skipped.values()} == {"skipped"}
    assert "pins mode to kraft, and zookeeper" in skipped["combined-quorum-loss", "dedicated"].reason
    assert "no ZooKeeper mode" in skipped["last-replica-standing", "kafka-4.3"].reason
    assert ("last-replica-standing", "kafka-3.9") not in skipped
    assert {play.spec.mode for play in plays if isinstance(play, PlannedRun)} == {"zookeeper"}


def test_skipping_everything_is_an_error():
    with pytest.raises(UsageError, match=r"(?s)nothing to run.*pins brokers to 3"):
        planned("add-broker", flags={"brokers": 5}, skip_misfits=True)


def test_compare_plays_every_combination_under_its_own_label():
    plays = planned("leader-kill", flags={"brokers": 4}, compare=["mode=zookeeper, kraft", "acks=1,-1"])
    assert [(p.scenario.variant, p.spec.mode, p.scenario.producer.acks) for p in plays] == [
        ("mode=zookeeper, acks=1", "zookeeper", "1"),
        ("mode=zookeeper, acks=-1", "zookeeper", "all"),
        ("mode=kraft, acks=1", "kraft", "1"),
        ("mode=kraft, acks=-1", "kraft", "all"),
    ]
    assert {(len(play.spec.brokers), play.variant) for play in plays} == {(4, None)}


def test_compare_takes_flags_by_any_spelling_and_kafkas_settings():
    assert [each.options.min_isr for each in comparisons(Asked(), ["--min_isr=1,2"])] == [1, 2]
    assert [each.hosting.runtime for each in comparisons(Asked(), ["runtime=local,docker"])] == [
        "local",
        "docker",
    ]
    base = Asked(Options(settings={"a.b": "kept"}))
    assert comparisons(base, ["c.d=1,2"])[1].options.settings == {"a.b": "kept", "c.d": "2"}


@pytest.mark.parametrize(
    ("argument", "said"),
    [
        ("mode", "compares nothing"),
        ("mode=kraft,kraft", "compares nothing"),
        ("rf=1,many", 'rf cannot be "many"'),
        ("acks=1,2", 'acks cannot be "2"'),
        ("broker=1,2", 'did you mean "brokers"'),
    ],
)
def test_a_bad_compare(argument, said):
    with pytest.raises(UsageError, match=said):
        comparisons(Asked(), [argument])


def test_an_attached_cluster_is_played_as_it_is():
    spec = Options(brokers=5, replication_factor=1).spec()
    theirs = replace(THEIRS, spec=spec)
    assert [play.spec for play in planned("client-safety", "leader-pause", attached=theirs)] == [spec] * 2


@pytest.mark.parametrize(
    ("name", "variant", "said"),
    [
        ("disk-wipe", "rf-3", r"(?s)cannot run on an attached project.*damages a disk.*--from FILE"),
        ("add-broker", None, "cannot run on an attached project.*adds a broker"),
        ("isolated-leader", "acks-1", "cannot run on an attached project.*expects records to be lost"),
        ("quorum-size", "five", "pins controllers to 5, and the attached cluster has 3"),
        ("coordinator-kill", "offsets-rf-1", "replication.factor to 1, and the attached cluster has 3"),
        ("zone-outage", None, "rack"),
    ],
)
def test_what_an_attached_cluster_refuses(name, variant, said):
    with pytest.raises(UsageError, match=said):
        planned(name, variants=[variant] if variant else [], attached=THEIRS)


def test_a_step_that_needs_the_tap_is_refused_where_there_is_none():
    needs = [("mine", {"steps": [{"kill": "leader", "at": "Produce"}, {"expect": {"isr": 2}}]})]
    with pytest.raises(UsageError, match='"kill leader at Produce" of mine needs the tap, and an attached'):
        plan(needs, [Asked()], attached=THEIRS)
    untapped = Description(topics=("orders",), tap=False)
    with pytest.raises(UsageError, match="needs the tap, and --no-tap turns it off"):
        untapped.check(plan(needs, [Asked()])[0].scenario)
    for play in planned("client-safety", "client-errors", attached=THEIRS):
        untapped.check(play.scenario)


def test_an_attached_projects_services_are_targets(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("steps:\n- {cut: kafka1, from: kafka2}\n- expect: {leader: {not: kafka1}}\n")
    nodes = tuple(replace(node, name=node.name.replace("broker-", "kafka")) for node in SPEC.nodes)
    (play,) = plan([("mine", file)], [Asked()], attached=replace(THEIRS, spec=replace(SPEC, nodes=nodes)))
    assert play.scenario.steps[0].target == ("kafka1",)
    with pytest.raises(UsageError, match='unknown target "kafka1"'):
        plan([("mine", file)], [Asked()])


def test_consent_is_asked_for_the_quorum_only_when_a_fault_may_hit_it():
    brokers = ["broker-1", "broker-2", "broker-3"]
    assert touched(planned("client-safety", "follower-cut"), SPEC) == brokers
    for name in ("controller-kill", "quorum-loss"):
        assert touched(planned(name), SPEC) == [*brokers, "controller-1", "controller-2", "controller-3"]


@pytest.mark.parametrize(
    ("hosting", "compare", "said"),
    [
        (Hosting(), ["runtime=local,dokcer"], 'unknown runtime "dokcer"'),
        (Hosting(ui=True), ["runtime=docker,local"], "--ui works only on Docker"),
        (Hosting(), ["rf=2,3", "rf=3,2"], "rf is compared twice"),
        (Hosting(), ["rf=2,3", "replication_factor=3,2"], "replication_factor is compared twice"),
        (Hosting(), ["min-isr=1,2", "min.insync.replicas=2,1"], "min.insync.replicas is compared twice"),
    ],
)
def test_a_comparison_is_refused_before_its_first_run(hosting, compare, said):
    with pytest.raises(UsageError, match=said):
        comparisons(Asked(hosting=hosting), compare)

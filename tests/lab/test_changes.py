"""The order of a change's steps, its refusals, and that it can be continued from any of them."""

from itertools import count

import pytest
from typer.testing import CliRunner

from kafkalab.api.lab import Lab
from kafkalab.cli.main import application
from kafkalab.cluster.admin import Admin
from kafkalab.errors import LabError, UsageError
from kafkalab.lab import fitting, health, lifecycle, topics
from kafkalab.lab.blueprints import Hosting
from kafkalab.run import labs
from kafkalab.run.plan import Asked, plan
from kafkalab.spec.options import ClusterOptions
from tests.lab.changing import World

WAIT_SERVING = health.wait_serving

OLD = {"kafka": "3.9", "brokers": 2, "controllers": 2}
ZOOKEEPER = {"mode": "zookeeper", "brokers": 2, "controllers": 1}
DYNAMIC = {"quorum": "dynamic", "brokers": 1}
ROOMY = {"brokers": 3, "replication_factor": 2, "controllers": 1}


@pytest.fixture
def make(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *runtime, **options: World(monkeypatch, tmp_path, *runtime, **options)


def command(world, words):
    """The result of a command, which finds the lab on disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lifecycle, "find", lambda *_: world.reopen())
        return CliRunner().invoke(application(words.split()[0]), [*words.split(), "--name", "fake"])


def succeed(world, *commands):
    for words in commands:
        result = command(world, words)
        assert result.exit_code == 0, repr(result.exception)
    return result.stdout


def restarts(*names):
    return [f"{how} {name}" for name in names for how in ("stop", "start")]


def test_an_upgrade_takes_the_active_controller_after_its_followers_and_waits_after_each_node(make):
    world = make(**OLD)
    succeed(world, "upgrade --kafka 4.3")
    order = ["controller-2", "controller-1", "broker-1", "broker-2"]
    assert world.log == ["healthy", *(step for name in order for step in (*restarts(name), "healthy"))]
    assert set(world.runs.values()) == {("4.3.2", "kraft")}
    status = Lab(world.lab).status()
    assert (status.kafka, status.phase, status.nodes[0].kafka) == ("3.9.2", "upgrade", "4.3.2")

    world.steps()
    assert "metadata.version=30" in succeed(world, "upgrade --finalize")
    assert world.steps() == ["raise metadata.version", "raise eligible.leader.replicas.version"]
    assert world.lab.spec == ClusterOptions(**OLD | {"kafka": "4.3"}).spec() == world.lab.state.options.spec()


def test_an_upgrade_goes_back_until_it_is_finalized(make):
    world = make(**OLD)
    before = world.lab.spec
    succeed(world, "upgrade --kafka 4.3", "upgrade --kafka 3.9")
    assert (world.lab.spec, set(world.runs.values())) == (before, {("3.9.2", "kraft")})


def test_a_node_from_before_an_upgrade_starts_on_the_new_version(make):
    world = make(**OLD)
    lab = Lab(world.lab)
    node = lab.node("broker-1")
    lab.upgrade("4.3")
    node.restart()
    assert world.runs["broker-1"][0] == "4.3.2"
    assert lab.add_broker().name == "broker-3"
    assert world.lab.spec.versions == ["4.3.2"]


def test_no_node_is_stopped_for_a_version_that_cannot_be_fetched(make):
    world = make(**OLD)
    world.runtime.failures["fetch"] = LabError("no network")
    assert str(command(world, "upgrade --kafka 4.3").exception) == "no network"
    assert (world.log, world.lab.spec.unfinished) == ([], None)


def test_a_migration_goes_through_its_phases_and_leaves_a_runbook(make):
    world = make(**ZOOKEEPER)
    runbook = succeed(world, "migrate").splitlines()
    brokers = restarts("broker-2", "broker-1")
    assert world.steps() == [
        "start controller-1",
        *brokers,
        *restarts("broker-1", "broker-2"),
        *restarts("controller-1"),
        "discard zookeeper-1",
    ]
    assert world.lab.blueprint.cluster_id == "from-zookeeper"
    assert set(world.runs.values()) == {("3.9.2", "kraft")}
    assert [line for line in runbook if line.endswith(":")] == [
        "provision:",
        "hybrid:",
        "dual-write:",
        "finalize:",
    ]
    dual_write = runbook[runbook.index("dual-write:") + 1 :][:6]
    assert dual_write == [
        "  broker-1: restart it",
        "    - broker.id=1",
        "    - zookeeper.connect=zookeeper-1:2181",
        "    - zookeeper.metadata.migration.enable=true",
        "    + node.id=1",
        "    + process.roles=broker",
    ]


def test_a_migration_first_raises_the_protocol_version_for_good(make, tmp_path):
    world = make(**ZOOKEEPER, settings={"inter.broker.protocol.version": "3.5"})
    told = succeed(world, "migrate --to provision").splitlines()
    assert world.steps() == [*restarts("broker-2", "broker-1"), "start controller-1"]
    assert told[0] == "prepare:" and told[3] == "    + inter.broker.protocol.version=3.9"
    assert (
        "+ inter.broker.protocol.version=3.9"
        in (tmp_path / "kafkalab-runs/0001-migrate/runbook.md").read_text()
    )
    succeed(world, "migrate --back")
    assert world.lab.spec == world.lab.state.options.spec()
    assert world.lab.spec.settings["inter.broker.protocol.version"] == "3.9"


def test_a_runbook_that_cannot_be_written_stops_the_change_before_it_begins(make, tmp_path):
    world = make(**OLD)
    assert "cannot write" in str(command(world, f"upgrade --kafka 4.3 --runbook {tmp_path}").exception)
    assert (world.steps(), world.lab.spec.unfinished) == ([], None)


def test_a_removed_controller_that_blocks_an_upgrade_can_be_brought_back(make):
    world = make(**DYNAMIC, kafka="3.9")
    succeed(world, "node remove controller-1", "upgrade --kafka 4.3")
    assert "controller-1" in succeed(world, "node add --controller")
    succeed(world, "node remove controller-1", "upgrade --finalize")


def test_going_back_passes_through_hybrid_and_gives_the_znodes_back_before_a_broker_stops(make):
    world = make(**ZOOKEEPER)
    before = world.lab.spec
    succeed(world, "migrate --to dual-write")
    ports = world.lab.blueprint.ports
    world.steps()
    assert "delete /migration" in succeed(world, "migrate --back")
    assert world.steps() == [
        *restarts("broker-1", "broker-2"),
        "discard controller-1",
        "forget the migration",
        *restarts("broker-2", "broker-1"),
    ]
    assert world.lab.spec == before
    succeed(world, "migrate --to provision")
    assert world.lab.blueprint.ports == ports  # the forwarder still holds them


def test_a_broker_is_emptied_and_stopped_before_it_is_unregistered(make):
    world = make(**ROOMY)
    node = Lab(world.lab).node("broker-3")
    node.remove()
    assert world.steps() == [
        "reassign __consumer_offsets",
        "reassign orders",
        "stop broker-3",
        "unregister 3",
        "discard broker-3",
    ]
    assert world.replicas == {("orders", 0): [1, 2], ("__consumer_offsets", 0): [2, 1]}
    assert node.state() == "removed"


def test_a_topic_that_lands_on_a_retiring_broker_is_moved_too(make):
    world = make(**ROOMY)
    did = world.did

    def create_meanwhile(what):
        did(what)
        if what == "stop broker-3":
            world.replicas.setdefault(("late", 0), [3])

    world.did = create_meanwhile
    succeed(world, "node remove broker-3")
    assert world.steps()[4:] == [
        "start broker-3",
        "reassign late",
        "stop broker-3",
        "unregister 3",
        "discard broker-3",
    ]


def test_a_wiped_voter_is_removed_before_its_new_disk_is_added(make):
    world = make(**DYNAMIC)
    founders = set(world.voters)
    succeed(world, "node kill controller-2", "node wipe controller-2", "node start controller-2")
    Lab(world.lab).heal()
    assert world.steps()[2:] == ["remove voter 102", "add voter 102"]
    assert [voter[0] for voter in world.voters - founders] == [102]
    assert world.lab.spec.node("controller-2").standing == "member"


CHANGES = {
    "upgrade --kafka 4.3": (OLD | {"brokers": 1, "controllers": 1}, []),
    "upgrade --finalize": (OLD | {"brokers": 1, "controllers": 1}, ["upgrade --kafka 4.3"]),
    "migrate": (ZOOKEEPER | {"brokers": 1}, []),
    "migrate --back": (ZOOKEEPER | {"brokers": 1}, ["migrate --to dual-write"]),
    "node remove broker-3": (ROOMY, []),
    "node remove controller-1": (DYNAMIC, []),
    "node add --controller": (DYNAMIC | {"controllers": 1}, []),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_change_that_is_interrupted_at_any_step_ends_the_same_when_run_again(words, tmp_path):
    options, earlier = CHANGES[words]

    def outcome(fuse):
        with pytest.MonkeyPatch.context() as patch:
            world = World(patch, tmp_path / str(fuse), **options)
            for each in earlier:
                succeed(world, each)
            world.steps()
            world.fuse = fuse
            interrupted = command(world, words).exit_code == 130
            state = world.reopen().state
            fitting.require_same(state, ClusterOptions(), Hosting())  # `up` accepts it in any phase
            # A removal ends with a wait, after which nothing is left to continue.
            if interrupted and (state.blueprint.spec.unfinished or not world.steps()):
                succeed(world, words)
            spec = world.reopen().spec
            assert not spec.unfinished and not world.lab.state.down
            nodes = [(node.name, node.kafka, node.store, node.standing) for node in spec.nodes]
            ids = sorted(voter[0] for voter in world.voters)
            return interrupted, (
                spec.summary,
                spec.migration,
                nodes,
                world.runs,
                world.levels,
                world.replicas,
                ids,
            )

    _, whole = outcome(None)
    for fuse in count():
        interrupted, ended = outcome(fuse)
        assert ended == whole, fuse
        if not interrupted:
            break
    assert fuse > 2


@pytest.mark.parametrize(
    ("options", "earlier", "words", "message"),
    [
        (OLD, ["upgrade --kafka 4.3", "upgrade --finalize"], "upgrade --kafka 3.9", "finalized at 4.3.2"),
        (OLD, [], "upgrade --finalize", "no upgrade to finalize"),
        (OLD, [], "upgrade --kafka 5", "unknown Kafka version"),
        (OLD, [], "upgrade", "two steps"),
        (OLD, [], "upgrade --kafka 4.3 --image mine", "only on Docker"),
        (OLD, ["node kill broker-1"], "upgrade --kafka 4.3", "broker-1 has a fault"),
        (OLD, [], "migrate", "runs on KRaft"),
        (OLD, [], "migrate --back", "no migration is under way"),
        (OLD, [], "zookeeper", "has no ZooKeeper"),
        (OLD, [], "node add --controller", "a static quorum cannot gain"),
        (OLD, [], "node remove controller-1", "a static quorum cannot lose"),
        (OLD, [], "node remove broker-2", "1 broker would remain"),
        (ROOMY | {"brokers": 2, "replication_factor": 1}, [], "node remove broker-2", "has 2 replicas"),
        (DYNAMIC | {"controllers": 1}, [], "node remove controller-1", "the only controller"),
        (ZOOKEEPER, [], "upgrade --kafka 4.3", "has no ZooKeeper mode"),
        (ZOOKEEPER, [], "migrate --to hybird", 'did you mean "hybrid"'),
        (ZOOKEEPER, [], "node remove zookeeper-1", "removes all of ZooKeeper"),
        (ZOOKEEPER, [], "zookeeper /a/../b", "no znode's path"),
        (
            DYNAMIC | {"kafka": "3.9"},
            ["node remove controller-1", "upgrade --kafka 4.3"],
            "upgrade --finalize",
            "still registered",
        ),
        (ZOOKEEPER, ["migrate --to dual-write"], "migrate --to hybrid", "past hybrid"),
        (ZOOKEEPER, ["migrate --to dual-write"], "upgrade --kafka 4.3", "finish `kafkalab migrate` first"),
        (ZOOKEEPER, ["migrate --to hybrid"], "node add", "in mid-migration"),
        (ZOOKEEPER, ["migrate"], "migrate --back", "has reached finalize"),
    ],
)
def test_a_refusal_touches_nothing(make, options, earlier, words, message):
    world = make(**options)
    for each in earlier:
        succeed(world, each)
    world.steps()
    before = world.reopen().state
    error = command(world, words).exception
    assert isinstance(error, UsageError) and message in str(error)
    assert (world.log, world.reopen().state) == ([], before)


def test_an_unfinished_change_keeps_others_out(make):
    world = make(**OLD)
    world.fuse = 4
    command(world, "upgrade --kafka 4.3")
    assert "continue it with `kafkalab upgrade --kafka 4.3.2`" in str(
        command(world, "upgrade --finalize").exception
    )
    assert "continue with `kafkalab upgrade --kafka 4.3.2`" in succeed(world, "status")


def test_an_attached_project_is_not_changed(make):
    world = make("attached", **OLD)
    with pytest.raises(UsageError, match="attached project"):
        Lab(world.lab).upgrade("4.3")


@pytest.mark.parametrize("phase", ["provision", "hybrid", "dual-write", "finalize"])
def test_kept_data_comes_back_in_its_phase(make, phase):
    world = make(**ZOOKEEPER)
    succeed(world, f"migrate --to {phase}")
    before = world.lab.blueprint
    lifecycle.down(world.lab.store, print, keep_data=True)
    after = lifecycle.up("fake", ClusterOptions(), Hosting("local"), print).blueprint
    assert (after.spec, after.cluster_id) == (before.spec, "from-zookeeper")
    assert set(world.runtime.states.values()) == {"running"}


def test_up_with_a_later_version_points_to_the_upgrade(make):
    world = make(**ZOOKEEPER)
    lifecycle.down(world.lab.store, print, keep_data=True)
    with pytest.raises(
        UsageError, match=r"`kafkalab migrate --name fake`, then `kafkalab upgrade --kafka 4\.3"
    ):
        lifecycle.up("fake", ClusterOptions(kafka="4.3"), Hosting(), print)


@pytest.mark.parametrize("state", ["down", "running"])
@pytest.mark.parametrize(
    ("options", "name", "bad", "forth", "back"),
    [
        (OLD, "broker-1", "4.3.2", "upgrade --kafka 4.3", "upgrade --kafka 3.9"),
        (ZOOKEEPER, "controller-1", "hybrid", "migrate", "migrate --back"),
        (ZOOKEEPER, "broker-1", "hybrid", "migrate", "migrate --back"),
        (ZOOKEEPER, "broker-2", "kraft", "migrate", "migrate --back"),
    ],
)
def test_a_node_that_fails_on_its_new_spec_can_go_back(
    make, monkeypatch, options, name, bad, forth, back, state
):
    world = make(**options)
    before = world.lab.spec, dict(world.runs)

    def wait_healthy(lab):
        if bad in world.runs.get(name, ()) and any(node.name == name for node in lab.spec.nodes):
            world.runtime.states[name] = state
            raise LabError("it does not start")
        world.wait_healthy(lab)

    monkeypatch.setattr(health, "wait_healthy", wait_healthy)
    assert str(command(world, forth).exception) == "it does not start"
    succeed(world, back)
    assert (world.lab.spec, world.runs) == before


@pytest.mark.parametrize("commands", [["migrate"], ["migrate --to dual-write", "migrate --back"]])
def test_the_runbook_is_in_the_order_that_is_carried_out(make, commands):
    world = make(**ZOOKEEPER, settings={"log.retention.ms": "5"})
    runbook = "".join(succeed(world, words) for words in commands).splitlines()
    told = [line.split()[0][:-1] for line in runbook if line.endswith(("start it", "its disk"))]
    assert told == [step.split()[1] for step in world.steps() if step.startswith(("start", "discard"))]
    assert [line for line in runbook if "+ log." in line] == ["    + log.retention.ms=5"]


def test_a_removed_broker_keeps_its_name(make):
    world = make(**ROOMY)
    succeed(world, "node remove broker-3")
    assert world.reopen().spec.name_of(3) == "broker-3"


def misfit(world, **flags):
    lab, files = world.reopen(), [("mine", {"steps": [{"expect": {"isr": "all"}}]})]
    [play] = plan(files, [Asked(ClusterOptions(**flags))], running=lab.state.options)
    return labs.LabProvider(labs.LabRules(), lab, print)._misfit(play, lab)


@pytest.mark.parametrize(
    ("options", "words", "flags", "why"),
    [
        (OLD, "upgrade --kafka 4.3", {"kafka": "3.9"}, "is not finalized"),
        (ZOOKEEPER, "migrate --to dual-write", {"mode": "kraft"}, "is in dual-write"),
    ],
)
def test_a_lab_in_mid_change_is_borrowed_only_if_that_is_left_open(make, options, words, flags, why):
    world = make(**options)
    succeed(world, words)
    assert misfit(world) is None
    assert why in misfit(world, **flags)


def test_changed_defaults_are_what_a_run_and_the_status_go_by(make, monkeypatch):
    world = make()
    monkeypatch.setattr(Admin, "cluster_settings", lambda *_: {"min.insync.replicas": "1"})
    world.lab.update(configured=True)
    assert misfit(world) is None
    assert "min.insync.replicas is 1, not 2" in misfit(world, min_isr=2)
    assert labs.spec_played(world.lab).min_isr == 1
    shown = succeed(world, "status")
    assert "min.insync.replicas 1" in shown and "running  4.3.2" in shown
    assert topics.unlike(world.lab, None, 1, {"no.such.thing": ""}) == "no.such.thing unset"


def test_a_wiped_controller_that_has_exited_ends_the_wait_for_another_node(make):
    world = make(**DYNAMIC)
    succeed(world, "node kill controller-2", "node wipe controller-2")
    world.lab.update(down={})
    with pytest.raises(LabError, match="controller-2 exited"):
        WAIT_SERVING(world.lab, world.lab.spec.brokers)


def test_a_lab_is_starting_only_while_it_waits_for_a_node_however_that_ends(make, monkeypatch):
    lab, during = make().lab, []

    def wait_for_nodes(*_):
        during.append(lab.starting)
        raise LabError("broker-1 exited")

    monkeypatch.setattr(health, "wait_for_nodes", wait_for_nodes)
    assert not lab.starting
    with pytest.raises(LabError):
        WAIT_SERVING(lab, lab.spec.brokers)
    assert during == [True] and not lab.starting

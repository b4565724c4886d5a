"""What seeds give, with no cluster."""

import os
from itertools import combinations, islice
from pathlib import Path

import pytest

from kafkalab.errors import UsageError
from kafkalab.explore.documents import Pins, scenario_text
from kafkalab.explore.generating import schedules
from kafkalab.explore.kinds import FAMILIES, scope_of
from kafkalab.explore.schedule import Begin, End, Wait, faults_of, only, playable, steps_of, summary
from kafkalab.explore.shrinking import smaller
from kafkalab.faults.base import DiskFault
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.run.plan import Asked, plan
from kafkalab.spec.options import ClusterOptions
from kafkalab.system.description import Description
from kafkalab.system.parts import program

PROGRAM = Description(program(("true",)))
SETUPS = {
    "kraft": (ClusterOptions(), None),
    "zookeeper": (ClusterOptions(mode="zookeeper"), None),
    "combined": (ClusterOptions(mode="kraft-combined"), None),
    "single": (ClusterOptions(mode="kraft-combined", brokers=1), None),
    "two": (ClusterOptions(brokers=2, controllers=1, min_isr=2), None),
    "wide": (ClusterOptions(brokers=5, replication_factor=5, racks=3, timers="kafka"), None),
    "program": (ClusterOptions(), PROGRAM),
    "no-tap": (ClusterOptions(), Description(program(["true"], 3), tap=False)),
}


def first(count, seed, setup="kraft", faults=()):
    options, client = SETUPS[setup]
    return list(islice(schedules(seed, scope_of(options.spec(), client, faults)), count))


@pytest.mark.parametrize("setup", SETUPS)
def test_schedules_and_their_shrunk_forms_load_and_fit(setup, tmp_path):
    options, client = SETUPS[setup]
    file, drawn = tmp_path / "drawn.yaml", first(12, len(setup), setup)
    for schedule in [*drawn, *smaller(max(drawn, key=len), options.spec())]:
        file.write_text(scenario_text(schedule, Pins(options), "A test."))
        [play] = plan([("drawn", file)], [Asked(options)], client=client)
        if client:
            client.check(play.scenario)
        assert len(play.scenario.steps) == len(steps_of(schedule))
        assert play.spec == options.spec()
        assert not play.scenario.wait_for_service and not play.spoils_lab
        assert [step.if_spare for step in play.scenario.steps if isinstance(step, DiskFault)] in ([], [True])


@pytest.mark.parametrize("setup", SETUPS)
def test_any_subset_of_faults_is_playable(setup):
    spec = SETUPS[setup][0].spec()
    for schedule in first(40, 7, setup):
        faults = faults_of(schedule)
        assert faults
        for kept in (kept for size in range(len(faults)) for kept in combinations(faults, size + 1)):
            subset = only(schedule, kept)
            assert playable(subset, spec)
            assert sum(fault.family == "disks" for fault in kept) <= 1
            # Or no write would be tried under the fault, and the run would have no verdict.
            assert any(isinstance(move, Wait) for move in subset) or not any(fault.lasts for fault in kept)


@pytest.mark.parametrize("brokers", [1, 3])
def test_a_program_that_starts_again_finds_a_broker(brokers):
    scope, starts = scope_of(ClusterOptions(brokers=brokers).spec(), PROGRAM), 0
    for schedule in (each for seed in range(30) for each in islice(schedules(seed, scope), 15)):
        down, started = [], False
        for move in schedule:
            if isinstance(move, Wait):
                continue
            if move.fault.kind in ("kill", "pause", "stop"):
                (down.append if isinstance(move, Begin) else down.remove)(move.fault)
            started |= isinstance(move, End) and move.fault.kind in ("kill_service", "stop_service")
            words = [word for fault in down for word in fault.target]
            assert not (started and (len(words) >= brokers or "brokers" in words)), summary(schedule)
        starts += started
    assert starts > 50


def test_every_seed_begins_with_the_four_patterns_and_soon_draws_every_kind():
    kinds = set(scope_of(ClusterOptions().spec(), PROGRAM).kinds)
    for seed in range(50):
        drawn = first(34, seed, "program")
        openings = {faults_of(schedule)[0].target for schedule in drawn[:4]}
        assert openings == {("leader",), ("follower",), ("Produce",), ("service",)}
        soon, later = (
            {fault.kind for each in part for fault in faults_of(each)} for part in (drawn[:16], drawn)
        )
        assert kinds - soon <= {"long_pause", *DISTURBANCES} and kinds == later, seed


def test_every_thirteenth_schedule_of_a_service_is_one_long_outage():
    outages = {
        number: schedule
        for number, schedule in enumerate(first(80, 4, "program"), 1)
        if any(fault.kind in FAMILIES["outages"] for fault in faults_of(schedule))
    }
    assert list(outages) == list(range(7, 80, 13))
    assert [step for step, _ in steps_of(outages[7])][1:] == [
        {"kill": "brokers", "optional": True},
        {"wait": "50s"},
    ]
    assert {summary(each) for each in outages.values()} == {
        f"{kind} {target}" for kind in FAMILIES["outages"] for target in ("brokers", "coordinator", "leader")
    }


def test_each_disturbance_is_drawn_alone_and_loads(tmp_path):
    settings = {"unclean.leader.election.enable": "true", "connections.max.reauth.ms": "5000"}
    options, file = ClusterOptions(security_protocol="SASL_SSL", settings=settings), tmp_path / "drawn.yaml"
    scope = scope_of(options.spec(), PROGRAM, ["connections", "topics", "groups"])
    drawn = list(islice(schedules(1, scope), 3 * len(DISTURBANCES)))
    assert {fault.kind for (fault,) in map(faults_of, drawn)} == {
        verb for verb, kind in DISTURBANCES.items() if not kind.needs_kubernetes
    }
    for schedule in drawn:
        file.write_text(scenario_text(schedule, Pins(options), summary(schedule)))
        [play] = plan([("drawn", file)], [Asked(options)], client=PROGRAM)
        assert play.scenario.steps[-1].verb == faults_of(schedule)[0].kind


def test_a_log_is_cut_back_and_logins_run_out_only_where_the_cluster_does_that():
    left_out = scope_of(ClusterOptions().spec(), PROGRAM).left_out
    assert left_out.keys() == {"truncate", "expire_logins"}
    assert "unclean.leader.election.enable=true" in left_out["truncate"]


def test_outages_can_be_the_only_faults_or_be_left_out():
    alone = first(5, 1, "program", ["long-pause"])
    assert {fault.kind for each in alone for fault in faults_of(each)} == {"long_pause"}
    assert {fault.family for each in first(20, 1, "program", ["nodes"]) for fault in faults_of(each)} == {
        "nodes"
    }


def test_a_seed_gives_the_same_schedules_everywhere():
    golden = Path(__file__).with_name("seed-1.yaml")
    text = "".join(f"---\n{scenario_text(each, Pins(), summary(each))}" for each in first(10, 1, "program"))
    if os.environ.get("KAFKALAB_REWRITE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()
    assert [summary(each) for each in first(3, 1)] != [summary(each) for each in first(3, 2)]


@pytest.mark.parametrize(
    ("asked", "kinds"),
    [(["Kill, lose-tail"], {"kill", "lose_tail"}), (["disks", "mute"], {"wipe", "lose_tail", "mute"})],
)
def test_faults_chooses_the_kinds(asked, kinds):
    assert {fault.kind for each in first(20, 3, faults=asked) for fault in faults_of(each)} == kinds


@pytest.mark.parametrize(
    ("options", "asked", "said"),
    [
        (ClusterOptions(), "kil", 'did you mean "kill"'),
        (ClusterOptions(), "service", "no program"),
        (ClusterOptions(), "outages", "there is no service"),
        (ClusterOptions(min_isr=1), "disks", "promise to survive no lost disk"),
        (ClusterOptions(mode="kraft-combined"), "wipe", "the quorum's log"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(options, asked, said):
    with pytest.raises(UsageError, match=said):
        scope_of(options.spec(), None, [asked])


def test_no_schedule_rests_on_a_rebalance_alone():
    scope = scope_of(ClusterOptions().spec(), Description(program(("true",))))
    kinds = [[fault.kind for fault in faults_of(each)] for each in islice(schedules(1, scope), 100)]
    assert {each[-1] for each in kinds if "rebalance" in each} in ({"kill"}, {"stop"}, {"kill", "stop"})

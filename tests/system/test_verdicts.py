"""Services that were written to be wrong, and sound ones on awkward topics, on real brokers."""

import json
import sys
from pathlib import Path

import psutil
import pytest
from junitparser import JUnitXml

from kafkalab.waiting import wait_until
from tests.driving import chaos, kafkalab, started

pytestmark = [pytest.mark.kafka, pytest.mark.slow]
SERVICE = ["--", sys.executable, Path(__file__).with_name("flawed_service.py")]
FAILED_OVER = "{expect: {leader: {not: old}, writes: accepted}}"
STEPS = {
    "pause": f"{{pause: leader, as: old}}, {FAILED_OVER}, {{resume: old}}",
    "bounce": "{kill: leader, as: old}, {start: old}",
    "restart": "{restart: leader}",
    "blip": "{pause: leader, as: old}, {resume: old}, {expect: {leader: old}, for: 1s}",
    "deposed": f"{{cut: leader, as: old}}, {FAILED_OVER}, {{heal: all}}",
    "again": "{kill: service}, {start: service}",
    "rest": "{wait: 6s}, {pause: follower, as: old}, {resume: old}",
    "too-few": "{pause: followers, as: old}, {expect: {writes: NOT_ENOUGH_REPLICAS}}, {resume: old}",
    "lost-answers": "{mute: leader, as: old}, {wait: 2s}, {kill: old}, {heal: all}, {start: old}",
}


@pytest.fixture(autouse=True)
def scenarios(lab):
    for name, steps in STEPS.items():
        Path(f"{name}.yaml").write_text(
            f"producer: {{rate: 20}}\nsteps: [{steps}, {{expect: {{isr: all}}}}]\n"
        )


@pytest.fixture
def topic(lab, request):
    def create(**options):
        return [
            "--topic",
            lab.create_topic(request.node.name[-40:].strip("]").replace("[", "-"), **options).name,
        ]

    return create


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [
        ("pause", "pause leader"),
        pytest.param("bounce", "kill leader", marks=pytest.mark.extra),
        pytest.param("restart", "restart leader", marks=pytest.mark.extra),
    ],
)
def test_a_producer_that_never_fails_over_fails_and_its_records_are_still_judged(scenario, fault):
    (run,) = chaos(f"{scenario}.yaml", "--recover-within", 4, *SERVICE, "loyal", code=1)
    assert "stopped writing" in run["reason"]
    assert f'The last fault was "{fault} (broker-' in run["reason"]
    assert run["client"]["lost"] == []
    assert run["client"]["longest_stall"] > 4


@pytest.mark.extra
def test_other_partitions_do_not_cover_for_one_that_is_stuck(topic):
    (run,) = chaos("restart.yaml", *topic(partitions=3), "--recover-within", 8, *SERVICE, "loyal", code=1)
    assert "stopped writing to partition" in run["reason"]


def test_a_backlog_is_no_recovery():
    (run,) = chaos("pause.yaml", "--recover-within", 15, *SERVICE, "hangs", code=1)
    assert "delivered its backlog and then stopped writing" in run["reason"]


@pytest.mark.extra
@pytest.mark.parametrize(("flaws", "code"), [(["hangs", "late-bursts"], 1), ([], 0)])
def test_a_late_burst_is_no_recovery_though_records_do_not_tell_when_they_were_sent(flaws, code):
    steps = "[{pause: brokers, as: old}, {wait: 1.5s}, {resume: old}, {expect: {isr: all}}]"
    Path("outage.yaml").write_text(f"wait_for_service: false\nsteps: {steps}\n")
    (run,) = chaos("outage.yaml", "--recover-within", 10, *SERVICE, "event-time", *flaws, code=code)
    assert ("delivered its backlog and then stopped writing" in (run["reason"] or "")) == bool(flaws)


def test_a_consumer_that_drops_records_fails_though_their_ids_repeat(topic):
    traits = ["group=drops", "drops", "keys=5", "shared-ids"]
    (run,) = chaos("pause.yaml", *topic(), "--group", "drops", *SERVICE, *traits, code=1)
    assert "skipped by your consumer" in run["reason"]


def test_a_program_may_take_a_new_group_at_each_start(topic):
    (run,) = chaos("again.yaml", *topic(), "--recover-within", 20, *SERVICE, "group=cache-{pid}", "unlisted")
    assert run["not_checked"] == []


@pytest.mark.extra
def test_a_consumer_that_shows_after_the_first_fault_must_work_after_the_last(topic):
    (run,) = chaos("rest.yaml", *topic(), *SERVICE, "group=tardy", "late=6")
    assert (run["not_checked"], run["client"]["skipped"]) == ([], [])


@pytest.mark.extra
def test_an_earlier_runs_records_do_not_stand_in_for_skipped_ones(topic):
    named = topic()
    chaos("blip.yaml", *named, *SERVICE, "group=reader-{pid}")
    assert chaos("blip.yaml", *named, *SERVICE, "group=reader-{pid}")[0]["not_checked"] == []
    assert kafkalab("chaos", "blip.yaml", *named, *SERVICE, "group=reader-{pid}", "drops").returncode in (
        1,
        3,
    )


def test_aborted_records_are_no_traffic(topic):
    (run,) = chaos("pause.yaml", *topic(), "--ready-timeout", 5, *SERVICE, "aborts", "unlisted", code=3)
    assert "that a read_committed consumer can see" in run["reason"]


def test_compaction_and_half_an_id_are_no_loss(topic):
    config = {"cleanup.policy": "compact", "segment.ms": "1000"}
    (run,) = chaos("pause.yaml", *topic(settings=config), *SERVICE, "keys=10", "cut-short")
    assert (run["client"]["lost"], run["not_checked"]) == ([], [])
    assert any('"id-1" was ignored' in note for note in run["notes"])
    lines = map(json.loads, Path(run["folder"], "history.jsonl").read_text().splitlines())
    assert next(line for line in lines if line["kind"] == "removed")["by"] == "compaction"


@pytest.mark.extra
def test_retention_is_no_loss(topic):
    (run,) = chaos("pause.yaml", *topic(settings={"segment.ms": "1000", "retention.ms": "3000"}), *SERVICE)
    assert (run["client"]["lost"], run["not_checked"]) == ([], [])
    assert [check["name"] for check in run["checks"] if check["note"]] == ["retention"]


@pytest.mark.extra
def test_compaction_hides_no_real_loss(topic):
    config = {"cleanup.policy": "compact", "segment.ms": "1000"}
    (run,) = chaos("deposed.yaml", *topic(settings=config), *SERVICE, "keys=10", "acks=1", code=1)
    assert run["client"]["lost"]


@pytest.mark.extra
def test_records_that_yield_no_id_leave_no_verdict():
    (run,) = chaos("blip.yaml", "--id-from", "json:id", *SERVICE, code=3)
    assert "--id-from json:id finds no id" in run["reason"]


@pytest.mark.extra
def test_duplicates_are_counted_from_the_topic_and_loss_is_shown_as_not_checked(topic):
    options = [
        *topic(),
        "--no-tap",
        "--id-from",
        "value",
        "--junit",
        "junit.xml",
        "--allow-unchecked",
        "loss",
    ]
    done = kafkalab("chaos", "lost-answers.yaml", *options, *SERVICE, "acks=all", "unlisted")
    assert done.returncode == 0, done.stdout
    assert "PASS    Loss not checked" in done.stdout
    assert "duplicates were found among your records" in done.stdout
    assert "0 lost" not in done.stdout
    (suite,) = JUnitXml.fromfile("junit.xml")
    assert "check: loss" in [case.name for case in suite if case.is_skipped]


@pytest.mark.extra
def test_staying_with_a_deposed_leader_is_a_warning():
    (run,) = chaos("deposed.yaml", "--recover-within", 5, *SERVICE, "refresh=300000")
    (warning,) = run["warnings"]
    assert "lower topic.metadata.refresh.interval.ms" in warning


@pytest.mark.extra
@pytest.mark.parametrize("scenario", ["too-few", "blip"])
def test_a_service_is_not_blamed_where_kafka_blocks(scenario):
    (run,) = chaos(f"{scenario}.yaml", "--recover-within", 15, *SERVICE)
    (note,) = (check["name"] for check in run["checks"] if check["note"])
    assert note.startswith("recovery while broker-") and run["not_checked"] == []


@pytest.mark.extra
def test_a_child_with_no_token_is_ended_when_kafkalab_is_killed(lab):
    script = 'env -i /bin/sleep 900 & echo $! >child; exec "$@"'
    with started("chaos", "pause.yaml", "--", "sh", "-c", script, "sh", *SERVICE[1:]) as run:
        next(line for line in run.stdout if "pause leader" in line)
        child = psutil.Process(int(Path("child").read_text()))
        run.kill()

    def unfinished():
        alive = child.is_running() and child.status() != psutil.STATUS_ZOMBIE
        return (
            "the child lives" if alive else next((t.name for t in lab.topics() if "kafkalab" in t.name), None)
        )

    wait_until("the reaper", unfinished, 60, 0.3)

import pytest

from kafkalab.history.loading import read_history
from kafkalab.report.logs import MOST_OF_A_KIND, lines_that_matter, program_tail
from tests.history.building import TOPIC, leader_kill, save

SHRINK = f"[Partition {TOPIC}-0 broker=1] Shrinking ISR from 1,2,3 to 1,2."


def found(folder, *lines, **start_changes):
    """The run begins at 03:04:05 and lasts 11 s."""
    save(leader_kill(**start_changes), folder)
    (folder / "logs").mkdir()
    (folder / "logs" / "broker-1.log").write_bytes("\n".join(lines).encode() + b"\n\xff\xfe\n")
    return [(line.t, line.kind, line.text) for line in lines_that_matter(read_history(folder), None)]


@pytest.mark.parametrize("stamp", ["2026-01-02T03:04:07.250Z", "2026-01-02 03:04:07,250"])
def test_both_runtimes_lines_are_placed_on_the_clock(tmp_path, stamp):
    assert found(tmp_path, f"[{stamp}] INFO {SHRINK} (kafka.cluster.Partition)") == [(2.25, "ISR", SHRINK)]


def test_other_runs_other_partitions_and_chatter_are_left_out(tmp_path):
    assert not found(
        tmp_path,
        f"[2026-01-02T03:04:04.999Z] INFO {SHRINK} (a.B)",
        f"[2026-01-02T03:04:17.000Z] INFO {SHRINK} (a.B)",
        f"[2026-01-02T03:04:07.000Z] INFO {SHRINK.replace('-0 ', '-01 ')} (a.B)",
        f"[2026-01-02T03:04:07.000Z] INFO {SHRINK.replace(TOPIC, f'my-{TOPIC}')} (a.B)",
        f"[2026-01-02T03:04:07.000Z] INFO Created log for partition {TOPIC}-0 (a.B)",
        f"[2026-13-45T03:04:07.000Z] INFO {SHRINK} (a.B)",
    )


def test_a_refusal_takes_the_time_of_the_line_above_and_is_listed_once(tmp_path):
    refusal = f"org.apache.kafka.common.errors.NotEnoughReplicasException: too few for partition {TOPIC}-0"
    lines = ["[2026-01-02T03:04:08.000Z] ERROR Error processing append operation (a.B)", refusal] * 5
    assert found(tmp_path, *lines) == [(3.0, "refusal", refusal)]


def test_a_line_that_is_printed_twice_is_listed_once(tmp_path):
    lines = [f"[2026-01-02 03:04:0{second},000] INFO {SHRINK} (a.B)" for second in (7, 7, 8)]
    assert [t for t, _, _ in found(tmp_path, *lines)] == [2.0, 3.0]


def test_a_flood_of_one_kind_does_not_crowd_out_another(tmp_path):
    flood = [f"[2026-01-02T03:04:07.{n:03}Z] INFO {SHRINK} (a.B)" for n in range(500)]
    cut = f"[UnifiedLog partition={TOPIC}-0, dir=/data] Truncating to offset 7"
    lines = found(tmp_path, *flood, f"[2026-01-02T03:04:09.000Z] INFO {cut} (a.B)")
    assert len(lines) == MOST_OF_A_KIND + 1
    assert lines[-1] == (4.0, "truncation", f"[UnifiedLog partition={TOPIC}-0] Truncating to offset 7")


def test_with_no_start_time_no_line_can_be_placed(tmp_path):
    assert not found(tmp_path, f"[2026-01-02T03:04:07.000Z] INFO {SHRINK} (a.B)", started_at="noon")


def test_only_the_end_of_the_programs_output_is_kept(tmp_path):
    assert program_tail(tmp_path) == []
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "program.log").write_text("a\nb\nc\n")
    assert program_tail(tmp_path, most=2) == ["b", "c"]

"""Runs of services that the release recorded are judged by today's rules. Only their paths were shortened."""

import gzip
from pathlib import Path

import pytest

from kafkalab.history.loading import read_history
from kafkalab.report.files import write_reports
from kafkalab.report.formatting import ANOMALIES
from kafkalab.verdict.judge import judge

SAVED = Path(__file__).with_name("saved") / "format-2"


@pytest.mark.parametrize(
    ("name", "verdict", "anomaly", "count"),
    [
        ("acks-1", "fail", "lost", 137),
        ("safe-producer", "pass", "lost", 0),
        ("pipeline", "fail", "duplicated", 20),
        ("seen-twice", "fail", "repeated", 107),  # it passed then
    ],
)
def test_a_run_of_format_2_opens_whole(tmp_path, name, verdict, anomaly, count):
    (tmp_path / "history.jsonl").write_bytes(
        gzip.decompress((SAVED / name / "history.jsonl.gz").read_bytes())
    )
    history = read_history(tmp_path)
    result = judge(history)
    write_reports(history, result)
    assert (history.start.format, history.unknown_kinds, result.complete) == (2, (), True)
    assert (result.verdict, result.count_of(anomaly), result.version) == (verdict, count, "0.1.0")
    assert (f">{count} {ANOMALIES[anomaly]}<" in (tmp_path / "report.html").read_text()) or not count

"""Transactions on real brokers, beyond the bundled scenarios that `test_catalogue.py` plays."""

import sys
from pathlib import Path

import pytest

from kafkalab import Lab

pytestmark = pytest.mark.kafka

PROGRAM = [
    sys.executable,
    str(Path(__file__).parents[2] / "benchmarks/clients/python/with_confluent_kafka.py"),
]
LATE_ABORT = """
producer: {transactional: true}
steps:
  - transaction: begin
  - transaction: abort
  - {hold: EndTxn, as: late, overlap: true}
  - transaction: begin
  - release: late
  - transaction: commit
  - expect: {transactions: accepted}
outcome: {lost_commit: some, torn: some}
"""


@pytest.fixture(scope="module")
def lab():
    with Lab.start(mode="kraft-combined", controllers=1) as lab:
        yield lab


@pytest.mark.slow
def test_confluent_kafka_is_exposed_to_a_late_commit(lab, tmp_path):
    result = lab.run("late-commit", command=[*PROGRAM, "transact"], out=tmp_path)
    assert result.verdict == "fail"
    assert result.reason.startswith("Your service is exposed to KAFKA-17754")


@pytest.mark.extra
def test_a_program_without_transactions_gets_no_verdict(lab, tmp_path):
    result = lab.run("late-commit", command=[*PROGRAM, "produce"], out=tmp_path)
    assert result.verdict == "error"
    assert "uses no transactions" in result.reason


@pytest.mark.extra
def test_a_late_abort_loses_half_of_a_commit(lab, tmp_path):
    (file := tmp_path / "late-abort.yaml").write_text(LATE_ABORT)
    result = lab.run(file, out=tmp_path)
    assert (result.verdict, result.transactions.torn, result.records.lost) == ("pass", 1, 5)

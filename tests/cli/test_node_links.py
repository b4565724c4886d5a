"""`node delay` and `node cut --one-way`, on a lab whose runtime only keeps its rules."""

import pytest
from typer.testing import CliRunner

from kafkalab import UsageError
from kafkalab.cli.node import app
from kafkalab.faults.effects import Delay, Drop, LinkRule
from tests.fake_lab import fake_lab


@pytest.fixture
def rules_after(monkeypatch, tmp_path):
    live = fake_lab(monkeypatch, tmp_path)

    def run(words, *more):
        CliRunner().invoke(app, [*words.split(), *more, "--name", "fake"], catch_exceptions=False)
        return live.runtime.rules

    return run


def test_a_delay_takes_a_time_with_its_unit(rules_after):
    with pytest.raises(UsageError, match=r'(?s)--by cannot be "200".*like 200ms'):
        rules_after("delay broker-1 --by 200")
    rule = LinkRule("clients", "broker-1", Delay(0.2), "broker-1")
    assert rules_after("delay broker-1 --by 200ms --from clients") == [rule]


def test_a_cut_may_go_one_way(rules_after):
    rule = LinkRule("broker-1", "broker-2", Drop(), "broker-1")
    assert rules_after("cut broker-1 --from broker-2 --one-way") == [rule]


def test_the_other_side_may_have_spaces_after_its_commas(rules_after):
    rules = rules_after("cut broker-1 --one-way --from", "broker-2, broker-3")
    assert rules == [LinkRule("broker-1", peer, Drop(), "broker-1") for peer in ("broker-2", "broker-3")]


@pytest.mark.parametrize(
    ("nodes", "said"), [("clients", "delay NODE --by TIME --from clients"), ("all", "delay fewer nodes")]
)
def test_a_delay_needs_two_sides(rules_after, nodes, said):
    with pytest.raises(UsageError, match=said):
        rules_after(f"delay {nodes} --by 1s")

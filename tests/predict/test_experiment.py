from itertools import chain, cycle, repeat
from types import SimpleNamespace

import pytest

from kafkalab.predict import experiment
from kafkalab.predict.experiment import STALLED, WORKS

REFUSED = "NOT_ENOUGH_REPLICAS"
LAB = SimpleNamespace(deadlines=SimpleNamespace(session=2), within=20)


@pytest.mark.parametrize(
    ("words", "observed", "seconds"),
    [
        (repeat(REFUSED), REFUSED, 3.2),
        (chain([REFUSED] * 12, [STALLED], repeat(REFUSED)), REFUSED, 7.4),
        (chain([REFUSED] * 12, repeat(STALLED)), STALLED, 7.5),
        (chain([STALLED], repeat(WORKS)), WORKS, 1.7),
        (cycle([REFUSED, STALLED]), STALLED, 20.7),
    ],
)
def test_a_failure_is_observed_only_when_it_lasts(monkeypatch, words, observed, seconds):
    passed = []

    def attempt(*_):
        word = next(words)
        passed.append(1.5 if word == STALLED else 0)
        return word

    monkeypatch.setattr(
        experiment, "time", SimpleNamespace(monotonic=lambda: sum(passed), sleep=passed.append)
    )
    monkeypatch.setattr(experiment, "_attempt", attempt)
    assert experiment._observe(LAB, None) == observed
    assert sum(passed) == pytest.approx(seconds, abs=0.3)

"""Whether the brokers' views meet several expectations at once. Scenarios and `Topic.wait_for` share this."""

from collections.abc import Sequence
from dataclasses import replace

from kafkalab.expectations.expectation import Expectation
from kafkalab.spec.views import Key, Situation


def unmet(expected: Sequence[Expectation], now: Situation, key: Key, *, stays: bool = False) -> str | None:
    """What is seen instead, or None when all holds. Targets must be node names by now.

    For a session timeout after a kill, every view still lists the dead node. So it satisfies nothing,
    unless the caller claims that it `stays` so.
    """
    problems = (each.unmet(now, key, () if stays else now.down) for each in expected)
    return now.gap(key) or _disagreement(expected, now, key) or "; ".join(filter(None, problems)) or None


def refutation(expected: Sequence[Expectation], now: Situation, key: Key, *, stays: bool) -> str | None:
    """What one witness has seen against it. All must agree, so that stands while another is silent."""
    for alone in (replace(now, witnesses=[broker]) for broker in now.witnesses):
        if alone.gap(key):
            continue
        if problem := unmet([each.measurable(alone, key) for each in expected], alone, key, stays=stays):
            return problem
    return None


def _disagreement(expected: Sequence[Expectation], now: Situation, key: Key) -> str | None:
    accounts = {}
    for broker in now.witnesses:
        parts = (each.account(now.views[broker].partitions[key], now.spec) for each in expected)
        accounts[now.spec.name_of(broker)] = " and ".join(filter(None, parts))
    said = "; ".join(f"{name} says {account}" for name, account in accounts.items())
    return f"the brokers disagree: {said}" if len(set(accounts.values())) > 1 else None

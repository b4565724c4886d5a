"""Pipelines that are right and wrong, on real brokers."""

import sys
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.pipelines import command
from tests.driving import chaos

pytestmark = [pytest.mark.kafka, pytest.mark.slow]


def scenario(*steps):
    Path("scenario.yaml").write_text(f"steps: [{', '.join(steps)}, {{expect: {{isr: all}}}}]\n")
    return "scenario.yaml"


def flawed(habit, *outputs):
    named = [word for name in outputs for word in ("--output", name)]
    program = [sys.executable, Path(__file__).with_name("flawed_pipeline.py"), habit, habit, *outputs]
    return ["--input", habit, *named, "--", *program]


def values(lab, topic):
    return [value for partition in range(3) for value in lab.topic(topic).values(partition)]


def example(lab, form, steps, tmp_path, **options):
    input, output = f"orders-{form}", f"invoices-{form}"
    program = command(form, input, output, tmp_path)
    result = lab.run(steps, command=program, input=input, outputs=[output], recover_within=60, **options)
    return result, values(lab, input), values(lab, output)


def test_a_commit_before_the_output_is_caught_and_explained(lab, tmp_path):
    steps = scenario("{kill: service, at: Produce}", "{start: service}")
    result, orders, invoices = example(lab, "commit-first", steps, tmp_path)
    answered = b" ".join(invoices)
    absent = sorted(id for value in orders if (id := value.decode().split('"')[3]).encode() not in answered)
    assert (result.verdict, result.pipeline.fed) == ("fail", len(orders))
    assert list(result.pipeline.missing_ids) == absent != []
    assert f"and had not produced {len(absent)} of the records that it had committed" in result.reason
    assert any(note.startswith("kafkalab evicted each dead member") for note in result.notes)


def test_one_of_two_instances_dies_before_its_commit_and_doubles_outputs(lab, tmp_path):
    steps = scenario("{kill: service-2, at: OffsetCommit, as: dead}", "{start: dead}")
    result, _, invoices = example(
        lab, "at-least-once", steps, tmp_path, instances=2, guarantee="exactly-once"
    )
    doubled = sum(count > 1 for count in Counter(invoices).values())
    assert (result.verdict, result.pipeline.missing, result.pipeline.duplicated) == ("fail", 0, doubled)
    assert f"service-2 had produced {doubled} record" in result.reason


@pytest.mark.parametrize("form", ["transactional", pytest.param("exactly_once_v2", marks=pytest.mark.extra)])
def test_transactions_pass_pipeline_safety(lab, tmp_path, form):
    result, orders, invoices = example(lab, form, "pipeline-safety", tmp_path, guarantee="exactly-once")
    assert (result.verdict, result.not_checked) == ("pass", ()), result.reason
    assert result.pipeline.fed == len(orders) == len(invoices)


@pytest.mark.extra
def test_a_fault_that_hits_no_instance_is_not_shown_as_survived(lab):
    steps = scenario("{kill: service}", "{pause: service, optional: true}", "{kill: service}")
    (run,) = chaos(steps, *flawed("route", "east", "west"), code=3)
    assert [step["ok"] for step in run["steps"]] == [True, None]
    assert run["reason"].startswith("cannot kill your program: it is down")


def test_a_filter_gets_no_verdict(lab):
    (run,) = chaos("pipeline-safety", *flawed("filter", "filtered"), code=3)
    assert run["reason"].startswith("outputs cannot be traced to inputs: before any fault, of ")
    assert (run["steps"], run["pipeline"]) == ([], None)


@pytest.mark.extra
def test_an_automatic_commit_gets_ahead_of_a_slow_output(lab):
    steps = scenario("{kill: service, at: Produce, after: 2s}", "{start: service}")
    (run,) = chaos(steps, *flawed("auto-commit", "hurried"), code=1)
    assert run["pipeline"]["missing"] == len(run["pipeline"]["missing_ids"]) > 0


@pytest.mark.extra
def test_a_router_is_traced_through_headers_across_a_pause_and_a_restart(lab):
    steps = scenario("{pause: service}", "{wait: 1s}", "{resume: all}", "{restart: service}")
    feed = ["--feed", "order {id}", "--guarantee", "exactly-once"]
    (run,) = chaos(steps, *feed, *flawed("route", "left", "right"))
    written = len(values(lab, "left")) + len(values(lab, "right"))
    assert run["pipeline"]["fed"] * 2 == written

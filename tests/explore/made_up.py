"""A search whose runs are made up from the scenario files that it writes. It says nothing about Kafka."""

from itertools import count
from types import SimpleNamespace

from kafkalab.explore import narrowing
from kafkalab.run.folders import new_folder
from kafkalab.scenario.describing import describe
from kafkalab.verdict.result import Check, RunResult, StepResult


def deposes_the_leader(scenario):
    """A cut of the leader from the cluster, and 3 s before any mending."""
    waited = None
    for step in scenario.steps:
        if describe(step) == "cut leader from cluster":
            waited = 0
        elif waited is not None and step.verb == "wait":
            if (waited := waited + step.seconds) >= 3:
                return True
        elif step.verb == "heal":
            waited = None
    return False


def result_of(scenario, out, verdict, skipped=()):
    steps = tuple(
        StepResult(describe(step), step.verb, None, 0, 0, 1, (), skipped="no such request came")
        if step.verb in skipped
        else StepResult(describe(step), step.verb, True, 0, 0, 1, ())
        for step in scenario.steps
    )
    if verdict == "fail at once":
        steps, verdict = (), "fail"
    if verdict.startswith("exit"):
        checks = (Check("program", None, "your program ended before the run did"),)
        steps = () if verdict == "exit at once" else steps
        return RunResult(scenario.name, None, "error", checks[0].text, steps=steps, checks=checks)
    reason = {"fail": "212 acknowledged records were lost <b>.", "error": "broker-2 exited by itself."}.get(
        verdict
    )
    checks = (Check("lost", verdict != "fail", reason or ""),)
    folder = new_folder(out, scenario.name)
    return RunResult(scenario.name, None, verdict, reason, folder, steps=steps, checks=checks, seconds=15)


def fake_batches(monkeypatch, verdict_of, skipped=()):
    """`verdict_of` gets each run's number and scenario. Returns the list of the runs that were planned."""
    planned, numbers, commands = [], count(1), {}

    def one(order, labs, listener, ended):
        planned.append(play := order.play)
        result = result_of(
            play.scenario, order.options.out, verdict_of(next(numbers), play.scenario), skipped
        )
        lab = SimpleNamespace(traits=SimpleNamespace(ours=True), blueprint=SimpleNamespace(runtime="local"))
        commands[result.folder] = order.command(lab)
        ended(result)

    monkeypatch.setattr("kafkalab.run.jobs.job.play", one)
    monkeypatch.setattr(
        narrowing,
        "read_history",
        lambda folder: SimpleNamespace(start=SimpleNamespace(command=commands[folder])),
    )
    return planned

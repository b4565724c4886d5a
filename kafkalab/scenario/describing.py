"""A step in one short line, for a table of results."""

from kafkalab.faults.base import Fault
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.requests.base import RequestStep
from kafkalab.faults.requests.release import Release
from kafkalab.forms.step import Placed
from kafkalab.phrases import counted
from kafkalab.scenario import steps
from kafkalab.scenario.changes import Change
from kafkalab.scenario.steps import Step

_TRANSACTION = {
    "begin": "begin a transaction, and pause in it",
    "commit": "commit the transaction",
    "abort": "abort the transaction",
    "fence": "start a successor to the paused producer",
}


def describe(step: Step) -> str:
    where = f" on partition {step.partition}" if step.partition else ""
    if isinstance(step, Placed) and step.at:
        where += f" at {'the answer to ' * step.answered}{step.at}"
        where += f", after {step.after:g} s" if step.after else ""
    return _words(step) + where


def _words(step: Step) -> str:
    match step:
        case steps.Expect():
            return _expect(step)
        case Fault() | RequestStep() | Release() | Change() | Disturbance():
            return step.describe()
        case steps.Each():
            return f"each of {_nodes(step.target)}" + (f" as {step.as_}" if step.as_ else "")
        case steps.Name():
            return "name " + ", ".join(f"{_nodes(target)} as {name}" for name, target in step.names.items())
        case steps.Elect():
            return f"elect {step.kind} leader"
        case steps.AddBroker():
            return "add a broker"
        case steps.Reassign():
            return f"reassign from {_nodes(step.from_)} to {_nodes(step.to)}"
        case steps.Configure() | steps.ConfigureCluster():
            what = step.topic if isinstance(step, steps.Configure) else "the cluster"
            settings = ", ".join(f"{key}={value}" for key, value in step.config.items())
            return f"configure {settings}" + (f" on {what}" if what else "")
        case steps.WriteRecords():
            return f"write {counted(step.count, 'record')}" + (f" via {_nodes(step.via)}" if step.via else "")
        case steps.Transact():
            return f"try to {step.order}, and be fenced" if step.gets else _TRANSACTION[step.order]
        case steps.Handover():
            return f"wait for another instance to take over from {_nodes(step.target)}"
        case steps.Wait():
            return f"wait {step.seconds:g} s"
    return step.verb


def _expect(step: steps.Expect) -> str:
    line = f"expect {', '.join(each.describe() for each in step.expect)}"
    if step.within is not None:
        line += f" within {step.within:g} s"
    if step.for_ is not None:
        line += f" for {step.for_:g} s"
    return line + (f", seen by {_nodes(step.seen_by)}" if step.seen_by else "")


def _nodes(target: tuple[str, ...]) -> str:
    return ", ".join(target)

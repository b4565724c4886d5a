"""A job's work: playing one run on a lab that fits it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kafkalab.errors import KafkaRefusal, LabError, as_lab_error
from kafkalab.lab.live import LiveLab
from kafkalab.run.folders import new_folder
from kafkalab.run.labs import LabProvider
from kafkalab.run.plan import PlannedRun
from kafkalab.run.runner import RunListener, Runner, RunOptions
from kafkalab.spec.options import ClusterOptions
from kafkalab.verdict.result import RunResult


@dataclass(frozen=True)
class Order:
    """`arguments` end the command that repeats the run. With `again`, a later run can use the same lab."""

    play: PlannedRun
    options: RunOptions
    arguments: Sequence[str]
    again: bool

    def command(self, lab: LiveLab) -> tuple[str, ...]:
        play = self.play
        words = ["kafkalab", "chaos", play.source, *(["--variant", play.variant] if play.variant else [])]
        if lab.traits.ours:
            words += [*_flags(play.options, play.scenario.cluster), "--runtime", lab.blueprint.runtime]
        given = {
            "--image": play.hosting.image,
            "--zookeeper-image": play.hosting.zookeeper_image,
            "--acks": play.acks,
        }
        words += [word for flag, value in given.items() if value for word in (flag, value)]
        return (*words, *self.arguments)

    def unplayed(self, reason: str) -> RunResult:
        scenario = self.play.scenario
        return RunResult(scenario.name, scenario.variant, "error", reason, spec=self.play.spec)


def play(order: Order, labs: LabProvider, listener: RunListener, ended: Callable[[RunResult], None]) -> None:
    """`ended` has the result before the lab is handed back, so Ctrl-C then costs the run no verdict."""
    scenario, result = order.play.scenario, None
    try:
        with labs.lab_for(order.play, again=order.again) as (lab, loan):
            folder = new_folder(order.options.out, f"{scenario.name}-{scenario.variant or ''}")
            result = Runner(order.play, lab, loan, folder, order.command(lab), order.options, listener).play()
            ended(result)
    except (LabError, KafkaRefusal, OSError) as raised:
        error = as_lab_error(raised) if isinstance(raised, OSError) else raised
        labs.release()
        if result is None:
            ended(order.unplayed(str(error)))
        else:
            listener.progress(f"warning: the lab could not be handed back healthy: {error}")
    if result and result.verdict == "error":
        labs.release()


def _flags(options: ClusterOptions, pinned: ClusterOptions) -> list[str]:
    words = []
    for name, value in replace(options, nodes=(), origin=None).given().items():
        if name == "settings":
            words += [
                w
                for key, text in value.items()
                if key not in pinned.settings
                for w in ("--set", f"{key}={text}")
            ]
        elif name == "rack" and not pinned.rack:
            words += [
                word for rack, nodes in value.items() for word in ("--rack", f"{rack}={','.join(nodes)}")
            ]
        elif name not in pinned.given():
            words += [f"--{name.replace('_', '-')}", str(value)]
    return words

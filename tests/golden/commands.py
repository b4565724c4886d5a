"""The commands that need no cluster, and what they print."""

import shutil

from typer.main import get_command
from typer.testing import CliRunner

from kafkalab.cli.main import application
from kafkalab.errors import KafkalabError
from kafkalab.scenario.catalogue import bundled_scenarios
from tests.driving import ROOT

INPUTS = {
    "runs": "tests/report/saved",
    "findings": "tests/audit/findings",
    "good": "tests/scenario/good",
    "bad": "tests/scenario/bad",
    "project": "examples/compose-project",
}


def flags(command=None, words=()):
    """Every command, as it is typed, with its flags."""
    command = command or get_command(application())
    names = [name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)]
    found = {" ".join(words): [name for name in names if name.startswith("-")]}
    for name, below in getattr(command, "commands", {}).items():
        found |= flags(below, (*words, name))
    return found


# By the name of the file that holds the output: the arguments, and the exit code.
COMMANDS = {
    **{"-".join(["help", *words.split()]) + ".txt": (f"{words} --help", 0) for words in flags()},
    "schema.json": ("scenarios schema", 0),
    "scenarios-list.json": ("scenarios list --json", 0),
    "scenarios-show.yaml": ("scenarios show leader-kill", 0),
    "validate-good.json": ("scenarios validate --json good/every-step.yaml leader-kill zone-outage", 0),
    "validate-bad.json": ("scenarios validate --json bad/unknown-action.yaml absent.yaml", 2),
    "report-isolated-leader.json": ("report --json runs/isolated-leader", 0),
    "report-not-enough-replicas.json": ("report --json runs/not-enough-replicas", 0),
    "audit-project.json": ("audit --json project/compose.yaml", 0),
    "audit-min-isr.json": ("audit --json findings/min-isr-equals-rf.yaml", 1),
    "audit-single-voter.json": ("audit --json findings/single-metadata-node.yaml", 1),
    "render.yaml": ("render --mode kraft-combined --brokers 2 --racks 2 --kafka 3.9 --ui", 0),
    "down.json": ("down --json --name absent", 0),
}


def printed(name, folder):
    """Runs the command in `folder`, which is the working folder, and takes this machine's paths out."""
    arguments, code = COMMANDS[name]
    for copy, source in INPUTS.items():
        if f" {copy}/" in arguments:
            shutil.copytree(ROOT / source, folder / copy)
    done = CliRunner().invoke(application(), arguments.split(), prog_name="kafkalab")
    ended = done.exception.exit_code if isinstance(done.exception, KafkalabError) else done.exit_code
    assert ended == code, f"{done.output}{done.exception!r}"
    bundled = bundled_scenarios()["leader-kill"].parent
    return done.stdout.replace(str(folder.resolve()), ".").replace(str(bundled), "scenarios")


def key_paths(value, above=""):
    """Such as `runs[].verdict`."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, f"{above}[]")}
    if not isinstance(value, dict):
        return set()
    paths = {f"{above}.{key}".lstrip("."): item for key, item in value.items()}
    return set(paths).union(*(key_paths(item, path) for path, item in paths.items()))

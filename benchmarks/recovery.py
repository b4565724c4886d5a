"""How long stock clients stall when their leader and coordinator dies or freezes: `python -m benchmarks.recovery`.

All the clients run side by side in one run, each with its own topic and group, so they meet the very same fault.
"""

import argparse
import shlex
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.clients.programs import CLIENTS, build, version
from kafkalab import Lab
from kafkalab.history.loading import read_history
from kafkalab.history.service_events import Awaited, ClientProgress
from kafkalab.paths import cache_dir

FAULTS = {"kill": "start", "pause": "resume"}


def stalls(lab: Lab, fault: str, commands: dict[str, list[str]], out: Path) -> dict[str, float]:
    """The longest gap in each activity, such as "writes to kill-sarama"."""
    names = {client: f"{fault}-{client}" for client in commands}
    hit = lab.coordinator("any")  # with fast timers, one broker coordinates every group
    for name in names.values():
        lab.create_topic(name, replicas=[hit, *(broker for broker in lab.brokers if broker != hit)])
    script = " & ".join(
        f"KAFKALAB_TOPIC={names[client]} {shlex.join(command)} produce consume --group {names[client]}"
        for client, command in commands.items()
    )
    steps = f"{{{fault}: leader, as: old}}, {{expect: {{leader: {{not: old}}}}}}, {{{FAULTS[fault]}: old}}"
    (out / f"{fault}.yaml").write_text(f"steps: [{steps}, {{expect: {{isr: all}}}}]\n")
    result = lab.run(
        out / f"{fault}.yaml",
        command=["sh", "-c", f"{script} & wait"],
        topics=list(names.values()),
        groups=list(names.values()),
        recover_within=400,
        out=out,
    )
    print(f"{fault}: {result.verdict} {result.reason or ''}")
    history, times = read_history(result.folder), defaultdict(list)
    for progress in history.of(ClientProgress):
        times[progress.activity].append(progress.t)
    end = history.of(Awaited)[-1].t
    return {activity: max(b - a for a, b in pairwise([*moments, end])) for activity, moments in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clients", nargs="*", default=CLIENTS)
    parser.add_argument(
        "--built", type=Path, default=cache_dir() / "clients", help="where the programs are built"
    )
    options, out = parser.parse_args(), Path(tempfile.mkdtemp(prefix="kafkalab-recovery-"))
    commands = {client: build(client, options.built) for client in options.clients}
    found = {}
    with Lab.start(controllers=1) as lab:
        for fault in FAULTS:
            found |= stalls(lab, fault, commands, out)
    for client in commands:
        cells = (
            f"{fault}: writes {found[f'writes to {fault}-{client}']:.0f} s, "
            f"commits {found[f'commits of {fault}-{client}']:.0f} s"
            for fault in FAULTS
        )
        print(f"{client} {version(client, options.built)}", *cells, sep=" | ")
    print(f"the runs are in {out}")


if __name__ == "__main__":
    main()

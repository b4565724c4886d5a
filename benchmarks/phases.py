"""Where a command's time goes: `python -m benchmarks.phases [--rounds N] [-- WORDS...]`.

A phase ends with each line of progress. The words default to `chaos leader-kill --json`. The cache should be warm.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import psutil

KAFKALAB = [sys.executable, "-m", "kafkalab"]


class Moment(NamedTuple):
    """`busy` is the processor time of the whole machine so far, and `own` that of kafkalab's Python processes."""

    line: str
    clock: float
    busy: float
    own: float


def moments(words: list[str]) -> list[Moment]:
    used: dict[int, float] = {}

    def now(line: str) -> Moment:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("python"):
                    used[process.pid] = sum(process.cpu_times()[:2])
        machine = psutil.cpu_times()
        return Moment(line, time.perf_counter(), machine.user + machine.system, sum(used.values()))

    found = [now("")]
    with subprocess.Popen(
        [*KAFKALAB, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as command:
        found += [now(line.strip()) for line in command.stderr or ()]
        found.append(now("the end"))
    subprocess.run([*KAFKALAB, "down"], capture_output=True)
    if command.returncode:
        sys.exit("\n".join(moment.line for moment in found))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=["chaos", "leader-kill", "--json"])
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        os.environ["KAFKALAB_STATE_DIR"] = f"{work}/state"
        rounds = [list(pairwise(moments(asked.words))) for _ in range(asked.rounds)]
    print("seconds  processor  of it Python  until")
    for phase in zip(*rounds, strict=True):
        clock, busy, own = (
            median(getattr(end, what) - getattr(start, what) for start, end in phase)
            for what in ("clock", "busy", "own")
        )
        print(f"{clock:7.1f}  {busy:9.1f}  {own:12.1f}  {phase[0][1].line}")


if __name__ == "__main__":
    main()

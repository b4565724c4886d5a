"""Signal kafkalab at seeded random moments, and look for what is left: `python -m benchmarks.leaks --seed 1`.

For Docker, name the images in KAFKALAB_IMAGE and KAFKALAB_HELPER_IMAGE if the official ones cannot be pulled.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import time

from kafkalab.errors import WaitTimeout
from kafkalab.waiting import wait_until
from tests.driving import kafkalab, started, succeed, wait_for_no_leftovers

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
SHAPE = ["--mode", "kraft-combined"]


def interrupted(arguments: list[str], number: int, after: float) -> str | None:
    with started(*arguments) as owner:
        time.sleep(after)
        owner.send_signal(number)
        said = owner.communicate()[0]
    return f"a traceback:\n{said}" if "Traceback" in said else None


def unhealed() -> str | None:
    status = json.loads(succeed("status", "--json"))
    hurt = [node["name"] for node in status["nodes"] if node["state"] != "running" or node["faults"]]
    return ", ".join(hurt + [topic["name"] for topic in status["topics"]]) or None


def trial(case: str, number: int, after: float, runtime: str) -> str | None:
    """What went wrong, if anything did."""
    if case in ("chaos on a kept lab", "down"):
        succeed("up", *SHAPE)
    arguments = {"up": ["up", *SHAPE], "down": ["down"]}.get(case, ["chaos", "client-safety", *SHAPE])
    problem = interrupted(arguments, number, after)
    try:
        if case == "chaos on a kept lab":
            wait_until("the lab to be healed", unhealed, 120, 0.5)
        # An `up` that finished has made a lab on purpose, and an interrupted `down` must be given again.
        if case != "chaos" and (case != "up" or kafkalab("status").returncode == 0):
            succeed("down", "--all")
        wait_for_no_leftovers(runtime)
    except WaitTimeout as error:
        kafkalab("down", "--all")
        return str(error)
    return problem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--runtime", choices=["local", "docker"], default="local")
    asked = parser.parse_args()
    chance, slower = random.Random(asked.seed), 2 if asked.runtime == "docker" else 1
    lengths = {"up": 7 * slower, "chaos": 25 * slower, "chaos on a kept lab": 15, "down": 0.7 * slower}
    problems = 0
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        os.environ |= {"KAFKALAB_STATE_DIR": f"{work}/state", "KAFKALAB_RUNTIME": asked.runtime}
        for case, length in lengths.items():
            for number in SIGNALS:
                after = chance.uniform(0.2, length)
                problem = trial(case, number, after, asked.runtime)
                problems += problem is not None
                print(f"{number.name} after {after:.1f} s of {case}: {problem or 'clean'}")
    print(f"{asked.runtime}: {problems} of {len(lengths) * len(SIGNALS)} trials left something behind")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()

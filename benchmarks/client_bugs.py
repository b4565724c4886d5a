"""What `explore` makes of two known bugs in real clients.

python -m benchmarks.client_bugs [CASE...] [--seed 1] [-- FLAGS FOR EXPLORE]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.clients.programs import KafkaJS, Python, run


def librdkafka(in_flight: int, folder: Path) -> list[str]:
    """Its issue 4953: an idempotent producer with several requests in flight can duplicate a batch."""
    program = [sys.executable, str(Python.sources / "busy_producer.py"), str(in_flight)]
    return ["--guarantee", "exactly-once", "--faults", "refuse,drop_answer", "--runs", "15", "--", *program]


def kafkajs(release: str, folder: Path) -> list[str]:
    """Before its pull request 253, a consumer stops for good if it restarts while Kafka still lists a dead broker.

    It restarts some 20 s after the broker died, so the cluster's session must be longer than that.
    """
    home = folder / f"kafkajs-{release}"
    run("npm", "install", "--no-audit", "--no-fund", "--prefix", home, f"kafkajs@{release}")
    program = ["env", f"NODE_PATH={home}/node_modules", "node", str(KafkaJS.sources / "plain-consumer.js")]
    # Kafka 4 no longer takes the old releases' requests.
    cluster = ["--kafka", "3.9", "--set", "broker.session.timeout.ms=30000"]
    return [*cluster, "--faults", "long_kill", "--runs", "4", "--recover-within", "60s", "--", *program]


CASES: dict[str, Callable[[Path], list[str]]] = {
    **{f"librdkafka-{in_flight}": partial(librdkafka, in_flight) for in_flight in (5, 1)},
    **{f"kafkajs-{release}": partial(kafkajs, release) for release in ("1.4.6", "1.5.0", "2.2.4")},
}


def explore(case: str, flags: list[str], folder: Path) -> None:
    command = [sys.executable, "-m", "kafkalab", "explore", "--json", "--out", str(folder), *flags]
    command += CASES[case](folder)
    began = time.monotonic()
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        sys.exit(f"{case}: explore exited with {done.returncode}")
    found = json.loads(done.stdout)
    print(f"{case}: {found['verdict']} after {found['runs']} runs, {time.monotonic() - began:.0f} s in all")
    if failure := found["failure"]:
        print(f"  {failure['steps']} steps, which fail {failure['failures']} of {failure['plays']} times")
    print(f"  {found['reason']}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; default: all")
    parser.add_argument("--seed", default="1")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    asked, folder = parser.parse_args(sys.argv[1:split]), Path(tempfile.mkdtemp(prefix="kafkalab-bugs-"))
    if unknown := set(asked.cases).difference(CASES):
        parser.error(f"there is no case {min(unknown)}")
    for case in asked.cases or CASES:
        explore(case, ["--seed", asked.seed, *sys.argv[split + 1 :]], folder)
    print(f"the runs are in {folder}")


if __name__ == "__main__":
    main()

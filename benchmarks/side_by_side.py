"""`explore` with a safe service on two labs, against one: `python -m benchmarks.side_by_side [--runs N] [--alone N]`.

Both play the same seed's first `--alone` schedules, and the rates compare those. The two labs then go on to `--runs`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVICE = [sys.executable, str(Path(__file__).resolve().parent.parent / "examples/service/producer.py")]


def search(jobs: int, runs: int, seed: int, timed: int) -> tuple[dict[str, object], float]:
    """The result, and the seconds until the first `timed` schedules had all ended, the labs' starts included."""
    flags = [
        "--jobs",
        jobs,
        "--runs",
        runs,
        "--seed",
        seed,
        "--id-from",
        "json:id",
        "--guarantee",
        "exactly-once",
    ]
    command = [sys.executable, "-m", "kafkalab", "explore", "--json", *map(str, flags), "--", *SERVICE]
    began = time.time()
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    folder = Path(found["page"]).parent
    ends = [
        file.stat().st_mtime for n in range(1, timed + 1) for file in folder.glob(f"*-run-{n}/result.json")
    ]
    print(f"--jobs {jobs}: {found['verdict']}, {found['passed']} of {found['runs']} passed,", end=" ")
    print(
        f"{found['no_verdict']} with no verdict, {found['seconds']:.0f} s. See {folder.resolve()}", flush=True
    )
    return found, max(ends) - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--alone", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    os.chdir(tempfile.mkdtemp())
    os.environ["KAFKALAB_RUNTIME"] = "local"
    found, together = search(2, asked.runs, asked.seed, asked.alone)
    _, alone = search(1, asked.alone, asked.seed, asked.alone)
    rates = [60 * asked.alone / seconds for seconds in (together, alone)]
    print(
        f"schedules a minute: {rates[0]:.2f} against {rates[1]:.2f}: ratio {alone / together:.2f}, target 1.4 at least"
    )
    sys.exit(found["verdict"] != "pass")


if __name__ == "__main__":
    main()

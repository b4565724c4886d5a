"""Whether `explore` finds four planted defects, and nothing on safe settings.

python benchmarks/exploring.py [CASE...] [--seeds 1 2 3] [--runs 100] [-- FLAGS FOR EXPLORE]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INVOICER = Path(__file__).resolve().parent.parent / "examples" / "pipeline" / "invoicer.py"
PIPELINE = ["--input", "orders", "--output", "invoices", "--", sys.executable, str(INVOICER)]
DEFECTS = {
    "acks-1": ["--acks", "1"],
    "unclean": ["--set", "unclean.leader.election.enable=true"],
    "duplicates": ["--no-idempotence", "--guarantee", "exactly-once"],
    "commit-first": [*PIPELINE, "--mode", "commit-first"],
}
SAFE = {"safe": ["--guarantee", "exactly-once"], "safe-pipeline": [*PIPELINE, "--mode", "at-least-once"]}
MOST_SECONDS, MOST_STEPS = 300, 6
ROW = "{:<14}{:>5}  {:<8}{:>5}{:>11}{:>9}{:>12}  {:<16}{:>5}  {:<8}{}"


def explore(case: str, seed: int, flags: list[str]) -> bool:
    command = [sys.executable, "-m", "kafkalab", "explore", "--json", "--seed", str(seed), *flags]
    began = time.monotonic()
    done = subprocess.run([*command, *(DEFECTS | SAFE)[case]], stdout=subprocess.PIPE, text=True)
    seconds = time.monotonic() - began
    if not done.stdout:
        sys.exit(f"{case}: explore exited with {done.returncode}")
    found = json.loads(done.stdout)
    failure = found["failure"]
    if case in SAFE:
        met = found["verdict"] == "pass"
    else:
        met = bool(failure) and failure["steps"] <= MOST_STEPS and seconds <= MOST_SECONDS
    counts = (found["runs"], found["no_verdict"], round(seconds), found["faults_per_minute"])
    shrunk = (
        (failure["check"], failure["steps"], f"{failure['failures']} of {failure['plays']}")
        if failure
        else ("", "", "")
    )
    print(ROW.format(case, seed, found["verdict"], *counts, *shrunk, "met" if met else "MISSED"), flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(DEFECTS | SAFE)}; default: all but the last")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3], help="a safe case takes the first")
    parser.add_argument("--runs", type=int, default=100, help="schedules for a safe case")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    asked, out = parser.parse_args(sys.argv[1:split]), tempfile.mkdtemp(prefix="kafkalab-exploring-")
    if unknown := set(asked.cases).difference(DEFECTS, SAFE):
        parser.error(f"there is no case {min(unknown)}")
    flags, results = ["--out", out, *sys.argv[split + 1 :]], []
    headings = ("runs", "no verdict", "seconds", "faults/min", "check", "steps", "repeats", "target")
    print(ROW.format("case", "seed", "verdict", *headings), flush=True)
    for case in asked.cases or [*DEFECTS, "safe"]:
        if case in SAFE:
            results.append(explore(case, asked.seeds[0], [*flags, "--runs", str(asked.runs)]))
        else:
            results += [explore(case, seed, [*flags, "--for", f"{MOST_SECONDS}s"]) for seed in asked.seeds]
    print(f"the runs are in {out}")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

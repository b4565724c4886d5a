"""Whether `late-commit` gives the same answer every time: `python -m benchmarks.late_commit [--repeats N] [WHO...]`.

The lab's own producer must have a transaction torn, and meet no error. confluent-kafka must be found exposed, and
the Java client fenced. All runs share one lab.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.clients.programs import build
from kafkalab import Lab, RunResult
from kafkalab.paths import cache_dir

EXPECTED = {"lab": "torn", "confluent-kafka": "exposed", "java": "fenced"}


def finding(result: RunResult) -> str:
    late = [check.ok for check in result.checks if check.name == "late_commit"]
    if result.passed and result.transactions and result.transactions.torn:
        return "torn"
    if (result.verdict, late) == ("fail", [False]):
        return "exposed"
    return "fenced" if (result.verdict, late) == ("pass", [True]) else f"{result.verdict}: {result.reason}"


def repeat(lab: Lab, who: str, times: int, built: Path, out: Path) -> bool:
    command = [] if who == "lab" else [*build(who, built), "transact"]
    results = [lab.run("late-commit", command=command, out=out) for _ in range(times)]
    wrong = [result for result in results if finding(result) != EXPECTED[who]]
    slowest = max(result.seconds for result in results)
    print(f"{who}: {EXPECTED[who]} in {times - len(wrong)} of {times}; the slowest run took {slowest:.0f} s")
    for result in wrong:
        print(f"  {result.folder}: {finding(result)}")
    return not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("who", nargs="*", default=list(EXPECTED), help=", ".join(EXPECTED))
    parser.add_argument("--repeats", type=int, default=10, metavar="N")
    parser.add_argument(
        "--built", type=Path, default=cache_dir() / "clients", help="where programs are built"
    )
    options = parser.parse_args()
    if unknown := set(options.who) - EXPECTED.keys():
        parser.error(f"{min(unknown)} is none of: {', '.join(EXPECTED)}")
    out = Path(tempfile.mkdtemp(prefix="kafkalab-late-commit-"))
    print(f"the runs are in {out}")
    with Lab.start(controllers=1) as lab:
        right = [repeat(lab, who, options.repeats, options.built, out) for who in options.who]
    sys.exit(0 if all(right) else 1)


if __name__ == "__main__":
    main()

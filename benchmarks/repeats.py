"""Count how often scenarios give the same verdict: `python benchmarks/repeats.py calm|busy|loss|services|life`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

CORE = ["leader-kill", "not-enough-replicas"]
LOSS = ["isolated-leader", "unclean-election", "last-replica-standing", "disk-wipe"]
LIFE = ["rolling-upgrade", "zookeeper-migration", "migration-rollback", "elr-lowers-min-isr"]
LIFE += ["retire-broker", "controller-disk-loss", "failed-disk"]
EXAMPLES = Path(__file__).resolve().parent.parent / "examples" / "service"
SERVICES = [
    ["--id-from", "json:id", "--", sys.executable, str(EXAMPLES / "producer.py")],
    ["--group", "billing", "--", sys.executable, str(EXAMPLES / "consumer.py")],
]


def count(arguments: list[str], times: int, verdict: str, out: str) -> bool:
    command = [sys.executable, "-m", "kafkalab", "chaos", "--repeat", str(times), "--out", out]
    done = subprocess.run(
        [*command, "--runtime", "local", "--json", *arguments], capture_output=True, text=True
    )
    groups = defaultdict(list)
    for run in json.loads(done.stdout)["runs"]:
        groups[f"{run['scenario']} {run['variant'] or ''}".strip()].append(run)
    for title, runs in groups.items():
        expected, losing = (
            sum(r["verdict"] == verdict for r in runs),
            sum(bool((r["client"] or r["records"])["lost"]) for r in runs),
        )
        print(f"{title}: {verdict} in {expected} of {len(runs)}; records lost in {losing}")
        for run in runs:
            if run["verdict"] != verdict:
                print(f"  {run['verdict']} {run['folder']}: {run['reason']}")
    return all(run["verdict"] == verdict for runs in groups.values() for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=["calm", "busy", "loss", "services", "life"], help="busy runs beside two busy loops"
    )
    what, out = parser.parse_args().what, tempfile.mkdtemp(prefix="kafkalab-repeats-")
    loops = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2 * (what == "busy"))
    ]
    try:
        if what == "loss":
            results = [count([name, "--controllers", "1"], 10, "pass", out) for name in LOSS]
        elif what == "life":
            results = [count([name], 5, "pass", out) for name in LIFE]
        elif what == "services":
            results = [count(["client-safety", *service], 5, "pass", out) for service in SERVICES]
        else:
            results = [count(CORE, 30 if what == "calm" else 10, "pass", out)]
        if what == "busy":
            results.append(count(["leader-kill", "--min-isr", "3"], 2, "fail", out))
    finally:
        for loop in loops:
            loop.kill()
    print(f"the runs are in {out}")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

"""Whether the tap's counts agree with each client's own account: `python -m benchmarks.agreement [CLIENT...]`.

Each program plays `client-safety` on its client's defaults, on a topic and in a group that kafkalab is not told of.
If kafkalab prints a fix for it, it plays again with that fix. The program lists what it believes was delivered in a
file that kafkalab never reads; that list is compared with the topic here.

With `--repeats N`, a safe client must pass N runs of N, and one with acks=1 must fail N of N.
"""

import argparse
import sys
import tempfile
import uuid
from collections import Counter
from pathlib import Path

from benchmarks.clients.programs import CLIENTS, build, version
from kafkalab import Lab, RunResult
from kafkalab.paths import cache_dir

REPEATED = {"pass": ("confluent-kafka", ["--safe"]), "fail": ("sarama", [])}


def play(lab: Lab, command: list[str], out: Path) -> tuple[RunResult, list[int], list[int]]:
    """The result, and the acknowledged, lost and duplicated records by the tap's account and by the program's."""
    topic = lab.create_topic(f"orders-{uuid.uuid4().hex[:8]}")
    account = out / f"{topic.name}.txt"
    roles = ["produce", "consume", "--group", f"{topic.name}-readers", "--account", str(account)]
    result = lab.run(
        "client-safety", command=["env", f"KAFKALAB_TOPIC={topic.name}", *command, *roles], out=out
    )
    delivered, stored = account.read_bytes().split(), Counter(topic.values())
    topic.delete()
    own = [len(delivered), sum(value not in stored for value in delivered), stored.total() - len(stored)]
    return result, list(result.service_counts), own


def compare(lab: Lab, client: str, built: Path, out: Path) -> None:
    for settings, flags in (("defaults", []), ("with the fix", ["--safe"])):
        result, tapped, own = play(lab, [*build(client, built), *flags], out)
        print(f"{client} {version(client, built)}, {settings}: {result.verdict} in {result.seconds:.0f} s")
        print(f"  acknowledged, lost, duplicated: {tapped} by the tap, {own} by the program")
        unchecked = [f"not checked: {', '.join(result.not_checked)}"] if result.not_checked else []
        fixes = [text for text in result.warnings if "sends acks=" in text or "not idempotent" in text]
        for line in filter(None, [result.reason, *fixes, *unchecked]):
            print(f"  {line}")
        if not fixes:
            break


def repeat(lab: Lab, times: int, built: Path, out: Path) -> bool:
    right = 0
    for verdict, (client, flags) in REPEATED.items():
        runs = [play(lab, [*build(client, built), *flags], out) for _ in range(times)]
        # A failure counts only if it is for the loss.
        count = sum(run.verdict == verdict and bool(tapped[1]) != run.passed for run, tapped, _ in runs)
        print(f"{' '.join([client, *flags])}: {verdict} in {count} of {times}")
        for run, tapped, own in runs:
            print(f"  {run.verdict}: {tapped} by the tap, {own} by the program")
        right += count
    return right == times * len(REPEATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clients", nargs="*", default=CLIENTS)
    parser.add_argument("--repeats", type=int, metavar="N")
    parser.add_argument(
        "--built", type=Path, default=cache_dir() / "clients", help="where programs are built"
    )
    options, out = parser.parse_args(), Path(tempfile.mkdtemp(prefix="kafkalab-agreement-"))
    print(f"the runs are in {out}")
    with Lab.start(controllers=1) as lab:
        if options.repeats:
            sys.exit(0 if repeat(lab, options.repeats, options.built, out) else 1)
        for client in options.clients:
            compare(lab, client, options.built, out)


if __name__ == "__main__":
    main()

"""What `kafkalab test` makes of public bugs in real clients, and of the releases that fixed them.

python -m benchmarks.client_bugs [BUG...] [--only broken|fixed] [--folder DIR]
python -m benchmarks.client_bugs --current [LIBRARY...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.bugs.cases import BUGS, CURRENT, Bug
from benchmarks.bugs.releases import command

LAB = ("--runtime", "local", "--controllers", "1")
# Seconds. The programs have short timeouts, so a stall need not be given the usual three minutes. kafkajs spends
# all its retries on a silent connection before it opens another.
RECOVER_WITHIN, FOR_KAFKAJS = "30", "60"


@cache
def tested(flags: tuple[str, ...], program: tuple[str, ...], folder: Path) -> str:
    """Several bugs may share one fixed release, which is then tested once."""
    test = [sys.executable, "-m", "kafkalab", "test", "--json", "--out", str(folder / "runs")]
    done = subprocess.run([*test, *LAB, *flags, "--", *program], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"kafkalab exited with {done.returncode}: {done.stderr}")
    found = json.loads(done.stdout)
    lines = [f"{found['verdict'].upper()} in {found['seconds']:.0f} s, {found['page']}"]
    for each in found["scenarios"]:
        if each["verdict"] in ("fail", "error") or (each["verdict"] == "skipped" and each["page"]):
            lines.append(f"  {each['scenario']}, {each['verdict']}: {each['reason']}")
    return "\n".join(lines)


def play(bug: Bug, release: str, folder: Path) -> None:
    flags = ("--recover-within", FOR_KAFKAJS if bug.library == "kafkajs" else RECOVER_WITHIN, *bug.flags)
    if release != CURRENT[bug.library]:
        flags += ("--kafka", "3.9")  # Kafka 4 no longer takes some requests of old releases
    account = tested(flags, tuple(command(bug.library, release, bug.shape, folder)), folder)
    print(f"{bug.name} on {release}: {account}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--only", choices=["broken", "fixed"])
    parser.add_argument("--current", action="store_true", help="the newest release of each library instead")
    parser.add_argument("--folder", type=Path, help="for the builds and the runs; default: a new one")
    asked = parser.parse_args()
    folder = asked.folder or Path(tempfile.mkdtemp(prefix="kafkalab-bugs-"))
    known = {bug.name: bug for bug in BUGS}
    if asked.current:
        known = {
            name: replace(
                BUGS[0], name=name, library=name, broken=release, fixed=None, flags=(), shape="plain"
            )
            for name, release in CURRENT.items()
        }
    if unknown := set(asked.names).difference(known):
        parser.error(f"there is no {min(unknown)}: choose from {', '.join(known)}")
    for bug in (known[name] for name in asked.names or known):
        for which, release in (("broken", bug.broken), ("fixed", bug.fixed)):
            if release and asked.only in (None, which):
                play(bug, release, folder)


if __name__ == "__main__":
    main()

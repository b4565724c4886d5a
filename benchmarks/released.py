"""Migrate and upgrade a lab that version 0.1.0 started: `python benchmarks/released.py [CHECKOUT]`.

That version's code comes from this repository's history, unless a checkout of it is named. Its forwarder and its
nodes go on running under today's commands, as they would after `pip install --upgrade`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kafkalab import Lab

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "bbf055e"
RECORDS = [f"record {number}" for number in range(1000)]


def kafkalab(code: Path, *arguments: str, text: str = "") -> str:
    command = [sys.executable, "-m", "kafkalab", *arguments]
    env = {**os.environ, "PYTHONPATH": str(code)}
    return subprocess.run(
        command, cwd=code, env=env, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="kafkalab-released-") as work:
        os.environ["KAFKALAB_STATE_DIR"] = f"{work}/state"
        if sys.argv[1:]:
            old = Path(sys.argv[1]).resolve()
        else:
            (old := Path(work, "code")).mkdir()
            archive = subprocess.run(
                ["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True
            )
            subprocess.run(["tar", "-x", "-C", old], input=archive.stdout, check=True)
        try:
            kafkalab(old, "up", "--mode", "zookeeper", "--runtime", "local")
            kafkalab(old, "topic", "create", "orders")
            kafkalab(old, "produce", "orders", text="\n".join(RECORDS))
            for words in ("migrate", "upgrade --kafka 4.3", "upgrade --finalize"):
                print(kafkalab(ROOT, *words.split()).splitlines()[-1])
            found = [value.decode() for value in Lab.attach().topic("orders").values() if value]
        finally:
            kafkalab(ROOT, "down")
    print(
        f"{len(found):,} of {len(RECORDS):,} records are there, {'in' if found == RECORDS else 'NOT in'} order"
    )
    sys.exit(found != RECORDS)


if __name__ == "__main__":
    main()

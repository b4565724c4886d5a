"""Migrate and upgrade a lab that version 0.1.0 started: `python -m benchmarks.released`.

That version's forwarder and nodes go on running under today's commands, as they would after `pip install --upgrade`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kafkalab import Lab
from kafkalab.paths import cache_dir

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "bbf055e"
RECORDS = [f"record {number}" for number in range(1000)]


def released() -> list[str]:
    """The command of version 0.1.0. It is installed once from this repository's history, with its own JVM."""
    home = cache_dir() / RELEASE
    if not (home / "bin" / "kafkalab").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-q", f"git+{ROOT.as_uri()}@{RELEASE}"], check=True)
    return ["env", "-u", "PYTHONPATH", f"KAFKALAB_CACHE_DIR={home / 'cache'}", str(home / "bin" / "kafkalab")]


def run(command: list[str], words: str, text: str = "") -> str:
    return subprocess.run(
        [*command, *words.split()], input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def main() -> None:
    old, new = released(), [sys.executable, "-m", "kafkalab"]
    with tempfile.TemporaryDirectory(prefix="kafkalab-released-") as work:
        os.chdir(work)
        os.environ["KAFKALAB_STATE_DIR"] = f"{work}/state"
        try:
            run(old, "up --mode zookeeper --runtime local")
            run(old, "topic create orders")
            run(old, "produce orders", "\n".join(RECORDS))
            for words in ("migrate", "upgrade --kafka 4.3", "upgrade --finalize"):
                print(run(new, words).splitlines()[-1])
            found = [value.decode() for value in Lab.attach().topic("orders").values() if value]
        finally:
            run(new, "down")
    order = "in order" if found == RECORDS else "NOT in order"
    print(f"{len(found):,} of {len(RECORDS):,} records are there, {order}")
    sys.exit(found != RECORDS)


if __name__ == "__main__":
    main()

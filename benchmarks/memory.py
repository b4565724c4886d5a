"""The peak memory of `kafkalab chaos` beside a safe producer, from the first record to the finished report.

Each case is played at a usual load and at ten times that. It needs Linux, and exits 1 if one takes over 250 MiB.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from kafkalab import Lab

MOST_MIB = 250
PRODUCER = Path(__file__).parent / "clients" / "python" / "heavy_producer.py"
SCENARIO = """wait_for_service: false
steps: [{wait: %ds}, {pause: follower, as: old}, {resume: old}, {expect: {isr: all}}]
"""
# The seconds to wait, and the producer's arguments at each load. Ten times the first two is a million records.
CASES = {
    "records": (45, ["2000 100 0", "20000 100 0"]),
    "records, with ids": (45, ["2000 100 0 ids", "20000 100 0 ids"]),
    "record size": (15, ["15 100000 0", "15 1000000 0"]),
    "output": (1, ["50 100 60", "50 100 600"]),
}


def play(folder: Path, seconds: int, load: str) -> tuple[dict, float]:
    (folder / "load.yaml").write_text(SCENARIO % seconds)
    flags = ["--json", "--name", "memory", *(["--id-from", "key"] if "ids" in load else [])]
    command = [sys.executable, "-m", "kafkalab", "chaos", "load.yaml", *flags, "--", sys.executable, PRODUCER]
    with (folder / "result").open("w+") as result:
        chaos, peak = (
            subprocess.Popen([*command, *load.split()], cwd=folder, stdout=result, stderr=subprocess.DEVNULL),
            0,
        )
        while chaos.poll() is None:
            with suppress(OSError, TypeError):  # it has just ended
                peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{chaos.pid}/status").read_text())[1])
            time.sleep(0.02)
        result.seek(0)
        return json.load(result)["runs"][0], peak / 1024


def main() -> int:
    met = True
    for case in sys.argv[1:] or CASES:
        seconds, loads = CASES[case]
        # Only on a secured lab does a program's output pass through kafkalab.
        protocol = "SASL_SSL" if case == "output" else None
        with (
            Lab.start(name="memory", controllers=1, security_protocol=protocol),
            tempfile.TemporaryDirectory() as folder,
        ):
            played = [play(Path(folder), seconds, load) for load in loads]
        for load, (run, mib) in zip(loads, played, strict=True):
            records = run["client"]["written"] or 0
            figures = f"{records:9,} records {mib:4.0f} MiB {mib / played[0][1]:.2f}x"
            print(f"{case:18} {load:16} {figures} {run['reason'] or 'pass'}", flush=True)
            met &= mib <= MOST_MIB and run["verdict"] == "pass"
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

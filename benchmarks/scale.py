"""Whether the observer keeps up with 12 brokers and 1,000 partitions: `python benchmarks/scale.py`."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

from kafkalab import Lab
from kafkalab.cluster.observer import FRESH, Observer
from kafkalab.paths import bundled


def gaps(lab: Lab, topic: str, meanwhile: Callable[[], object]) -> list[float]:
    """The seconds between one broker's successive views."""
    moments = defaultdict(list)
    observer = Observer([topic], lambda broker, view: view and moments[broker].append(time.monotonic()))
    for broker, address in lab._live.addresses().items():
        observer.watch(broker, address)
    meanwhile()
    observer.close()
    assert len(moments) == len(lab.brokers)
    return [later - earlier for times in list(moments.values()) for earlier, later in pairwise(times)]


def told(title: str, seconds: list[float]) -> bool:
    stale = sum(gap > FRESH for gap in seconds)
    print(
        f"between views of {title}: median {median(seconds):.2f} s, worst {max(seconds):.2f} s,"
        f" {stale} of {len(seconds)} over {FRESH} s",
        flush=True,
    )
    return not stale


def main() -> None:
    began = time.monotonic()
    with Lab.start(runtime="local", brokers=12) as lab, tempfile.TemporaryDirectory() as folder:
        print(f"12 brokers and 3 controllers are ready after {time.monotonic() - began:.1f} s")
        lab.create_topic("narrow")
        told("one partition", gaps(lab, "narrow", lambda: time.sleep(10)))
        began = time.monotonic()
        topic = lab.create_topic("wide", partitions=1000)
        print(f"1,000 partitions are ready after {time.monotonic() - began:.1f} s")
        kept_up = told("1,000 partitions", gaps(lab, "wide", lambda: time.sleep(20)))
        topic.delete()

        scenario = Path(folder, "wide.yaml")
        text = (bundled("scenarios") / "leader-kill.yaml").read_text(encoding="utf-8")
        scenario.write_text(f"{text}topic: {{partitions: 1000}}\n", encoding="utf-8")
        result = lab.run(scenario, out=folder)
        print(f"leader-kill on 1,000 partitions: {result.verdict} {result.reason or ''}")
        for failover in result.failovers:
            print(f"  a new leader was seen {failover.seconds:.1f} s after the kill")
    sys.exit(0 if kept_up and result.passed else 1)


if __name__ == "__main__":
    main()

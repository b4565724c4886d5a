"""Whether the observer keeps up with 12 brokers and 1,000 partitions: `python benchmarks/scale.py`."""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median

from kafkalab import Lab
from kafkalab.cluster.observer import Observer
from kafkalab.paths import bundled
from kafkalab.waiting import wait_until


def watched(lab: Lab, topic: str, seconds: float) -> bool:
    """Prints the time between one broker's successive views. True if every broker had a view that counts."""
    moments, looks = defaultdict(list), []
    observer = Observer([topic], lambda broker, view: view and moments[broker].append(time.monotonic()))
    for broker, address in lab._live.addresses().items():
        observer.watch(broker, address)
    wait_until(
        "the first views", lambda: None if len(moments) == len(lab.brokers) else "some are missing", 60
    )
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        looks.append(len(observer.views()) == len(lab.brokers))
        time.sleep(0.1)
    observer.close()
    gaps = [later - earlier for times in list(moments.values()) for earlier, later in pairwise(times)]
    print(f"  between views: median {median(gaps):.2f} s, worst {max(gaps):.2f} s")
    print(f"  every broker's view was fresh in {sum(looks)} of {len(looks)} looks", flush=True)
    return all(looks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a Kafka setting")
    settings = dict(pair.split("=", 1) for pair in parser.parse_args().set)
    began, folder = time.monotonic(), tempfile.mkdtemp(prefix="kafkalab-scale-")
    with Lab.start(runtime="local", brokers=12, settings=settings) as lab:
        print(f"12 brokers and 3 controllers are ready after {time.monotonic() - began:.1f} s")
        lab.create_topic("narrow")
        print("one partition")
        watched(lab, "narrow", 10)
        began = time.monotonic()
        topic = lab.create_topic("wide", partitions=1000)
        print(f"1,000 partitions are ready after {time.monotonic() - began:.1f} s")
        kept_up = watched(lab, "wide", 30)
        topic.delete()

        scenario = Path(folder, "wide.yaml")
        text = (bundled("scenarios") / "leader-kill.yaml").read_text(encoding="utf-8")
        scenario.write_text(f"{text}topic: {{partitions: 1000}}\n", encoding="utf-8")
        result = lab.run(scenario, out=folder)
        print(f"leader-kill on 1,000 partitions: {result.verdict} {result.reason or ''}")
        for failover in result.failovers:
            print(f"  a new leader was seen {failover.seconds:.1f} s after the kill")
    print(f"the run is in {folder}")
    sys.exit(0 if kept_up and result.passed else 1)


if __name__ == "__main__":
    main()

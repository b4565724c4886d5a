"""Whether the observer keeps up with 12 brokers and 1,000 partitions: `python benchmarks/scale.py`."""

import time
from collections import defaultdict
from itertools import pairwise
from statistics import median

from kafkalab import Lab
from kafkalab.cluster.observer import Observer


def gaps(lab: Lab, topic: str) -> list[float]:
    """The seconds between one broker's successive views, over 10 s."""
    moments = defaultdict(list)
    observer = Observer([topic], lambda broker, view: view and moments[broker].append(time.monotonic()))
    for broker, address in lab._live.addresses().items():
        observer.watch(broker, address)
    time.sleep(10)
    observer.close()
    assert len(moments) == len(lab.brokers)
    return [later - earlier for times in list(moments.values()) for earlier, later in pairwise(times)]


began = time.monotonic()
with Lab.start(runtime="local", brokers=12) as lab:
    print(f"12 brokers and 3 controllers are ready after {time.monotonic() - began:.1f} s")
    lab.create_topic("narrow")
    narrow = gaps(lab, "narrow")
    began = time.monotonic()
    wide_topic = lab.create_topic("wide", partitions=1000)
    print(f"1,000 partitions are led after {time.monotonic() - began:.1f} s")
    lab.heal()
    wide = gaps(lab, "wide")
    print(f"between views: median {median(wide):.2f} s, worst {max(wide):.2f} s")
    print(f"that median is {median(wide) / median(narrow):.1f} times the one for a single partition")
    old = wide_topic.leader()
    began = time.monotonic()
    old.kill()
    wide_topic.wait_for(leader_not=old)
    print(f"all 11 brokers agree on a new leader {time.monotonic() - began:.1f} s after a kill")

"""The time and memory of a live audit, on made-up answers that are played back. It starts no Kafka.

The cluster has 30 brokers in three racks, an authorizer, and topics of ten partitions. One topic in 50 has one
replica. Exits 1 if ten times the partitions cost more than 12 times the processor time or the memory.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time

from tests.made_up_cluster import MadeUpCluster

BROKERS, RACKS, WIDTH = 30, 3, 10
# A child's peak memory starts at its parent's, so a small process starts the audit and reports on it.
MEASURE = """
import os, subprocess, sys
usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
"""


def made_up(partitions):
    chance = random.Random(partitions)

    def replicas(factor):
        first = chance.randrange(BROKERS)
        return [(first + n) % BROKERS + 1 for n in range(factor)]

    topics = {
        f"topic-{n}": [replicas(3 if n % 50 else 1) for _ in range(WIDTH)] for n in range(partitions // WIDTH)
    }
    cluster = MadeUpCluster(topics, BROKERS, RACKS)
    cluster.settings["authorizer.class.name"] = "StandardAuthorizer"
    return cluster


def audit(cluster, partitions):
    """Seconds on the clock, seconds of processor time, and MiB."""
    command = [sys.executable, "-m", "kafkalab", "audit", "--json", "--bootstrap-server", cluster.bootstrap]
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *command], stdout=output, stderr=subprocess.PIPE
        )
        elapsed = time.monotonic() - began
        output.seek(0)
        assert json.load(output)["partition_count"] == partitions
    processor, peak = map(float, done.stderr.split()[-2:])
    return elapsed, processor, peak / 2 ** (20 if os.uname().sysname == "Darwin" else 10)


def main():
    results = []
    for partitions in (10, 10_000, 100_000):
        with made_up(partitions) as cluster:
            audit(cluster, partitions)  # records the answers
            results.append(sorted((audit(cluster, partitions) for _ in range(3)), key=lambda run: run[1])[1])
        print(
            "{:>7,} partitions: {:.1f} s, {:.2f} s of processor time, {:.0f} MiB".format(
                partitions, *results[-1]
            )
        )
    _, small, large = results
    return any(large[n] > 12 * small[n] for n in (1, 2))


if __name__ == "__main__":
    sys.exit(main())

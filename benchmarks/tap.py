"""What the listening tap costs a producer: `python benchmarks/tap.py`.

One connection repeats one Produce request, five in flight, to one local broker. Turn by turn it goes through the
tap, and straight to the broker's private port. A real client would find its way back to the advertised port.
"""

import argparse
import os
import socket
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

from kafka.protocol.producer import ProduceRequest
from kafka.record.default_records import DefaultRecordBatchBuilder

from kafkalab import Lab
from kafkalab.history.wire_events import Produced, TapEvent

TARGET, IN_FLIGHT = 0.6, 5
# Records in a batch, bytes in a record, and requests in a turn. The tap's work grows with the number of records.
LOADS = {
    "one record of 100 B": (1, 100, 10_000),
    "1 MB of 1 kB records": (1000, 1000, 100),
    "1 MB of 100 B records": (9000, 100, 50),
}


def request(topic: str, records: int, size: int) -> bytes:
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 30)
    for offset in range(records):
        builder.append(offset, None, None, os.urandom(size), [])
    Topic = ProduceRequest.TopicProduceData
    data = Topic(
        name=topic, partition_data=[Topic.PartitionProduceData(index=0, records=bytes(builder.build()))]
    )
    message = ProduceRequest(version=9, acks=-1, timeout_ms=30_000, topic_data=[data])
    message.with_header(1, "benchmark")
    return bytes(message.encode(header=True, framed=True))


def rate(port: int, frame: bytes, count: int) -> float:
    """Requests a second."""
    with socket.create_connection(("127.0.0.1", port), 60) as link, link.makefile("rb") as answers:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        began = time.perf_counter()
        for number in range(count + IN_FLIGHT):
            if number >= IN_FLIGHT:
                assert answers.read(int.from_bytes(answers.read(4))), "the connection was closed"
            if number < count:
                link.sendall(frame)
        return count / (time.perf_counter() - began)


def measure(lab: Lab, what: str, rounds: int) -> bool:
    records, size, count = LOADS[what]
    topic, seen = lab.create_topic(f"load-{records}"), 0
    frame, ports = request(topic.name, records, size), lab._live.blueprint.ports[lab.brokers[0].name]

    def note(event: TapEvent) -> None:
        nonlocal seen
        if isinstance(event, Produced) and event.outcome == "acknowledged":
            seen += len(event.digests)

    # The load has a process of its own, as a user's service has.
    with lab._live.tap() as tap, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        tap.listen(note, time.time())

        def turn(purpose: str) -> float:
            measured = pool.submit(rate, ports[purpose], frame, count).result()
            tap.flush()
            return measured

        turns = [(turn("client"), turn("client.private")) for _ in range(rounds + 1)]
    sent = len(turns) * count * records
    assert (seen, topic.describe()[0].high_watermark) == (sent, 2 * sent), "records went missing"
    topic.delete()
    tapped, direct = zip(*turns[1:], strict=True)  # the first round warms the broker
    ratio, spread = median(tapped) / median(direct), f"{min(tapped):.0f} to {max(tapped):.0f}"
    print(
        f"{what}: {median(tapped):.0f} requests/s ({spread}) against {median(direct):.0f}: "
        f"ratio {ratio:.2f}, target {TARGET} at least"
    )
    return ratio >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as state:
        os.environ["KAFKALAB_STATE_DIR"] = state
        with Lab.start(runtime="local", mode="kraft-combined", brokers=1) as lab:
            met = [measure(lab, what, rounds) for what in LOADS]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

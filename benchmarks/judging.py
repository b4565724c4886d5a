"""Time and memory to read, judge and draw a run, at two sizes.

    python benchmarks/judging.py [--records 100000 1000000] [--rounds 5]

Each run is an isolated leader at 1,000 records a second: every record is written, consumed and read at the
end, except those that the old leader loses: 3% in one case, and 97% in another. In a third, the records are
a service's, as the tap saw them, and 3% are lost. Every round judges all cases at both sizes, so that a
busy spell falls on all alike, and each figure is the median of the rounds.
A run is judged in a process of its own, whose peak memory is the figure. Imports are outside the times.
Exits 1 when a target is missed.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from kafkalab.history import events as e
from kafkalab.history import service_events as service
from kafkalab.history import wire_events as wire
from kafkalab.history.loading import FILE_NAME, read_history
from kafkalab.history.recorder import Recorder
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.spec.options import ClusterOptions
from kafkalab.verdict.judge import judge

RATE = 1000
RECORDS_PER_SAMPLE = 100
RECORDS_PER_READ = 2000
BROKERS = (1, 2, 3)
TOPIC = "kafkalab-benchmark"

# Ten times the records may take twelve times as long.
MOST_GROWTH = 1.2
MOST_MIB = 250
MOST_REPORT_BYTES = 2_000_000

# case: how far through the run the loss begins and ends, in percent
CASES = {"few lost": (40, 43), "nearly all lost": (1, 98), "tapped": (40, 43), "tapped, with ids": (40, 43)}

Figures = dict[str, float]


def lost_ids(case: str, records: int) -> range:
    begins, ends = CASES[case]
    return range(records * begins // 100, records * ends // 100)


def run(records: int, lost: range) -> Iterator[e.Event]:
    end = records / RATE
    cut, healed = lost.start / RATE, lost.stop / RATE
    spec = ClusterOptions().spec()
    yield e.Start(
        t=0,
        format=e.FORMAT,
        started_at="2026-01-01T00:00:00+00:00",
        scenario="isolated-leader",
        variant=None,
        about="A leader that is cut off keeps acknowledging writes, and loses them.",
        document={},
        spec=spec,
        lab=e.LabInfo("benchmark", "local", "127.0.0.1:9092", temporary=True),
        topic=TOPIC,
        # Idempotent, so that the check of order is paid for too.
        producer=ProducerPlan(rate=RATE),
        outcome={"lost": "some"},
        changed_timers={},
        command=("kafkalab", "chaos", "isolated-leader"),
    )
    yield e.Focus(0, TOPIC, 0, BROKERS, 2)
    yield e.Controller(0, "controller-1")
    for broker in BROKERS:
        yield e.Members(0, broker, BROKERS)
        yield e.Seen(0, broker, TOPIC, 0, 1, 0, BROKERS, BROKERS)
        yield e.Seen(healed, broker, TOPIC, 0, 2, 1, BROKERS, BROKERS)
    yield e.Fault(cut, "cut", ("broker-1",), tuple(node.name for node in spec.nodes[1:]))
    yield e.StepDone(healed, cut, "expect", "another broker leads", True, 2, (2, 3))
    yield e.Fault(healed, "heal", ("broker-1",))
    yield from traffic(records, lost)
    yield e.Phase(end * 0.98, "healing")
    yield e.Phase(end * 0.99, "recovered")
    kept = records - len(lost)
    yield e.Settled(end + 1, 0, kept, dict.fromkeys(BROKERS, kept))
    for first in range(0, kept, RECORDS_PER_READ):
        offsets = list(range(first, min(first + RECORDS_PER_READ, kept)))
        ids = [offset if offset < lost.start else offset + len(lost) for offset in offsets]
        yield e.Read(ids[-1] / RATE + 0.01, "group", 0, offsets, ids)
        yield e.Read(end + 2, "final", 0, offsets, ids)
    yield e.Phase(end + 3, "read")
    yield e.End(end + 4)


def traffic(records: int, lost: range) -> Iterator[e.Event]:
    for id in range(records):
        t = round(id / RATE + 0.005, 4)
        leader, offset = (1, id) if id < lost.stop else (2, id - len(lost))
        yield e.Write(t, id, id / RATE, "acknowledged", 0, 1, offset)
        if (id + 1) % RECORDS_PER_SAMPLE == 0:
            mark = lost.start if id in lost else offset + 1
            for broker in (1,) if id in lost else BROKERS:
                yield e.Offsets(t, broker, TOPIC, 0, offset + 1, mark if broker == leader else None)


def tapped(records: int, lost: range, with_ids: bool) -> Iterator[e.Event]:
    """The same run with few records of the lab's, and these of a service that writes and reads them."""
    start, *between, end = run(RATE, lost_ids("few lost", RATE))
    yield replace(start, client=e.ClientInfo(("./service",), (), (), "value", "exactly-once"))
    yield from between
    yield wire.ClientSeen(0, 0, "service", "sarama", "1")
    yield wire.Joined(0, 0, "readers")
    chance = random.Random(1)
    digests = [chance.getrandbits(62) for _ in range(records)]
    for id in range(0, records, RECORDS_PER_SAMPLE):
        t, batch = id / RATE, digests[id : id + RECORDS_PER_SAMPLE]
        first = id if id < lost.stop else id - len(lost)
        offsets = list(range(first, first + len(batch)))
        sent = wire.Produced(t, 0, 1, "orders", 0, "1", False, False, "acknowledged", batch, offsets)
        yield replace(sent, turns=[id, len(batch)])
        yield replace(sent, outcome="unanswered", digests=batch[:1], offsets=[], turns=[id, 1])
        yield wire.Fetched(t, 0, "orders", 0, first, first + len(batch), "read_committed")
        yield wire.Committed(t, 0, "readers", "orders", 0, first, False)
        yield service.ClientProgress(t, "writes to orders")
        if with_ids:
            yield service.Listed(t, "acked", batch)
            yield service.Listed(t, "seen", [] if id in lost else batch)
    over = records / RATE + 10
    yield service.Labels(over, {id: f"{id:032x}" for id in digests[lost.start : lost.stop] if with_ids})
    del digests[lost.start : lost.stop]
    for first in range(0, len(digests), RECORDS_PER_READ):
        batch = digests[first : first + RECORDS_PER_READ]
        offsets = list(range(first, first + len(batch)))
        yield wire.Stored(over, "orders", 0, offsets, batch, ids=batch if with_ids else ())
    yield wire.Bounds(over, "orders", 0, 0, len(digests), compacted=False, until=len(digests))
    yield service.Awaited(over, over, "healed")
    yield service.ReadBack(over)
    yield replace(end, t=over)


def measure(folder: Path) -> Figures:
    from kafkalab.report.files import write_reports

    began = time.perf_counter()
    history = read_history(folder)
    was_read = time.perf_counter()
    result = judge(history)
    was_judged = time.perf_counter()
    write_reports(history, result)
    was_drawn = time.perf_counter()
    if result.verdict != ("fail" if result.client else "pass"):
        raise SystemExit(f"the run was misjudged: {result.verdict}, {result.records}, {result.reason}")
    # macOS counts bytes, and Linux KiB.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "read": was_read - began,
        "judge": was_judged - was_read,
        "draw": was_drawn - was_judged,
        "total": was_drawn - began,
        "mib": peak,
        "lost": result.service_counts[1] or len(result.losses),
        "report": (folder / "report.html").stat().st_size,
    }


def save(case: str, records: int, folder: Path) -> None:
    folder.mkdir()
    recorder = Recorder(folder / FILE_NAME)
    lost = lost_ids(case, records)
    for event in tapped(records, lost, "ids" in case) if "tapped" in case else run(records, lost):
        recorder.add(event)
    recorder.close()


def measure_apart(case: str, records: int, folder: Path) -> Figures:
    child = [sys.executable, __file__, "--measure", str(folder)]
    figures: Figures = json.loads(subprocess.run(child, check=True, stdout=subprocess.PIPE).stdout)
    if figures["lost"] != (lost := len(lost_ids(case, records))):
        raise SystemExit(f"the run was misjudged: it lost {lost:,} records, not {figures['lost']:,}")
    return figures


def medians(sizes: tuple[int, int], rounds: int) -> dict[tuple[str, int], Figures]:
    """By case and size."""
    with tempfile.TemporaryDirectory() as parent:
        folders = {(case, size): Path(parent) / f"{case} {size}" for case in CASES for size in sizes}
        for which, folder in folders.items():
            save(*which, folder)
        samples: dict[tuple[str, int], list[Figures]] = {which: [] for which in folders}
        for _ in range(rounds):
            for which, folder in folders.items():
                samples[which].append(measure_apart(*which, folder))
    return {
        which: {name: median(figures[name] for figures in taken) for name in taken[0]}
        for which, taken in samples.items()
    }


def show(few: int, small: Figures, many: int, large: Figures) -> bool:
    """Print one case, and say whether it met every target."""
    print("  records       lost    read   judge    draw   total  peak MiB  report bytes")
    for records, figures in ((few, small), (many, large)):
        seconds = "".join(f"{figures[part]:7.2f}s" for part in ("read", "judge", "draw", "total"))
        print(
            f"{records:9,}{figures['lost']:11,.0f}{seconds}{figures['mib']:10.0f}{figures['report']:14,.0f}"
        )
    targets = (
        ("time ratio", large["total"] / small["total"], MOST_GROWTH * many / few),
        ("peak MiB", large["mib"], MOST_MIB),
        ("report MB", large["report"] / 1e6, MOST_REPORT_BYTES / 1e6),
    )
    for name, value, most in targets:
        print(f"{name} {value:.1f}, at most {most:g}: {'met' if value <= most else 'MISSED'}")
    return all(value <= most for _, value, most in targets)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, nargs=2, default=(100_000, 1_000_000), metavar="N")
    parser.add_argument("--rounds", type=int, default=5, metavar="N")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure)))
        return 0
    few, many = sorted(arguments.records)
    if few < 1000:
        parser.error("a run needs at least 1,000 records")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    figures = medians((few, many), arguments.rounds)
    met = []
    for case in CASES:
        print(f"{case}, median of {arguments.rounds}")
        met.append(show(few, figures[case, few], many, figures[case, many]))
        print()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

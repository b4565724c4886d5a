"""kafkalab beside a stock baseline, turn by turn in the same run: `python -m benchmarks.speed [MEASURE...]`.

Local runtime, warm cache, 3 brokers and 3 controllers. The measures after `throughput` run only when named.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import psutil
from confluent_kafka import Producer

from kafkalab.paths import cache_dir
from kafkalab.processes import MARK
from kafkalab.runtimes.local import jvm, maven

HERE = Path(__file__).resolve().parent
OURS = [sys.executable, "-m", "kafkalab"]
STOCK = [sys.executable, str(HERE / "baseline.py"), "stock"]
DIRECT = [sys.executable, str(HERE / "baseline.py"), "direct"]
RELEASED = "201e48c"
SLOW_TIMERS = ["--timers", "kafka"]


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def seconds(*command: object) -> float:
    began = time.perf_counter()
    run(*command)
    return time.perf_counter() - began


def report(what: str, unit: str, ours: Sequence[float], baseline: Sequence[float], target: str) -> None:
    a, b = median(ours), median(baseline)
    spread = f"{min(ours):.4g} to {max(ours):.4g}"
    print(f"{what}: {a:.4g} {unit} ({spread}) against {b:.4g} {unit}: ratio {a / b:.3f}, target {target}")


def memory() -> float:
    """The summed PSS, in MiB, of the lab's processes."""
    state = os.environ["KAFKALAB_STATE_DIR"]
    found = [(process, process.info["environ"] or {}) for process in psutil.process_iter(["environ"])]
    ours = [process for process, env in found if MARK in env and env.get("KAFKALAB_STATE_DIR") == state]
    return sum(process.memory_full_info().pss for process in ours) / 2**20


def started(command: Sequence[str], *flags: str) -> tuple[float, float]:
    measured = seconds(*command, "up", *flags), memory()
    run(*OURS, "down")
    return measured


def first() -> float:
    """`up` with the jars in the cache, and no class-data archive yet."""
    with tempfile.TemporaryDirectory() as cache:
        Path(cache, "jars").symlink_to(cache_dir() / "jars")
        return started(["env", f"KAFKALAB_CACHE_DIR={cache}", *OURS])[0]


def up(rounds: int) -> None:
    turns = [(first(), started(OURS), started(STOCK, *SLOW_TIMERS)) for _ in range(rounds)]
    firsts, ours, stock = zip(*turns, strict=True)
    report("up", "s", [t for t, _ in ours], [t for t, _ in stock], "0.30 at most")
    report("the first up", "s", firsts, [t for t, _ in stock], "none")
    report("memory", "MiB", [m for _, m in ours], [m for _, m in stock], "0.45 at most")


def chaos(rounds: int) -> None:
    play = ["chaos", "leader-kill"]
    pairs = [(seconds(*OURS, *play), seconds(*STOCK, *play, *SLOW_TIMERS)) for _ in range(rounds)]
    report("chaos leader-kill", "s", *zip(*pairs, strict=True), "0.40 at most")


def produced(command: Sequence[str]) -> float:
    """Thousands of 100-byte records a second, with acks=all on three replicas, after a warm-up."""
    bootstrap = json.loads(run(*command, "up", "--json"))["bootstrap"]
    run(*OURS, "topic", "create", "load")
    producer = Producer({"bootstrap.servers": bootstrap, "acks": "all", "queue.buffering.max.messages": 0})
    for count in (100_000, 400_000):
        began = time.perf_counter()
        for _ in range(count):
            producer.produce("load", b"x" * 100)
        producer.flush(120)
        rate = count / (time.perf_counter() - began) / 1000
    stored = json.loads(run(*OURS, "status", "--json"))["topics"][0]["partitions"][0]["high_watermark"]
    del producer
    run(*OURS, "down")
    assert stored == 500_000, stored
    return rate


def throughput(rounds: int) -> None:
    pairs = [(produced(OURS), produced(DIRECT)) for _ in range(rounds)]
    report("produce through the forwarder", "k records/s", *zip(*pairs, strict=True), "0.7 at least")


def commands(rounds: int) -> None:
    imports = [sys.executable, "-c", "import typer, rich.table, pydantic, ruamel.yaml"]
    for words in (["--help"], ["render"], ["scenarios", "list"]):
        pairs = [(seconds(*OURS, *words), seconds(*imports)) for _ in range(rounds * 3)]
        report(" ".join(words), "s", *zip(*pairs, strict=True), "1.5 at most")


def docker(rounds: int) -> None:
    pairs = [(started(OURS, "--runtime", "docker")[0], started(OURS)[0]) for _ in range(rounds)]
    report("up on Docker, against local", "s", *zip(*pairs, strict=True), "2.0 at most")


def waits(rounds: int) -> None:
    """`client-safety` with a safe producer on a running lab, against the released commit. It needs git."""
    Path("released").mkdir()
    run("git", "-C", HERE.parent, "archive", "--output", Path("released.tar").resolve(), RELEASED)
    shutil.unpack_archive("released.tar", "released")
    producer = [sys.executable, HERE.parent / "examples/service/producer.py"]

    def played(command: Sequence[str]) -> float:
        run(*command, "up")
        taken = seconds(*command, "chaos", "client-safety", "--id-from", "json:id", "--", *producer)
        run(*command, "down")
        return taken

    pairs = [
        (played(OURS), played(["env", f"PYTHONPATH={Path('released').resolve()}", *OURS]))
        for _ in range(rounds)
    ]
    report(f"client-safety, against {RELEASED}", "s", *zip(*pairs, strict=True), "0.75 at most")


def testkit(rounds: int) -> None:
    """Kafka's in-JVM cluster, with the lab's JVM flags. It needs mvn and javac."""
    Path("pom.xml").write_text(
        maven.pom(["org.apache.kafka:kafka-test-common-runtime:4.3.2"], transitive=True)
    )
    run("mvn", "-B", "-q", f"{maven.DEPENDENCY_PLUGIN}:copy-dependencies", "-DoutputDirectory=jars")
    run("javac", "-proc:none", "-cp", "jars/*", "-d", ".", HERE / "TestKit.java")
    flags = [flag for flag in jvm.LEAN_FLAGS if not flag.startswith("-Xmx")]
    kit = [jvm.java(), *flags, f"-Djava.io.tmpdir={Path.cwd()}", "-cp", "jars/*:.", "TestKit"]
    pairs = [(started(OURS)[0], seconds(*kit)) for _ in range(rounds)]
    report("up, against KafkaClusterTestKit", "s", *zip(*pairs, strict=True), "none")


def main() -> None:
    measures: dict[str, Callable[[int], None]] = {
        measure.__name__: measure for measure in (commands, up, chaos, throughput, docker, waits, testkit)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(measures)[:4], help=", ".join(measures))
    parser.add_argument("--rounds", type=int, default=5)
    asked = parser.parse_args()
    work = tempfile.mkdtemp()
    os.chdir(work)
    os.environ |= {"KAFKALAB_STATE_DIR": f"{work}/state", "KAFKALAB_RUNTIME": "local"}
    # An installed package has its bytecode. Without it every command would first compile for a second or more.
    os.environ["PYTHONPYCACHEPREFIX"] = f"{work}/bytecode"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        if asked.measures != ["commands"]:
            started(OURS)  # warms the cache
        for name in asked.measures:
            measures[name](asked.rounds)
    finally:
        run(*OURS, "down", "--all")
        shutil.rmtree(work)


if __name__ == "__main__":
    main()

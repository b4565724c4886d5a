"""Judge whole systems with `system-safety`, beside a count of our own: `python -m benchmarks.systems [CASE...]`.

`shop` stands for the six forms of the example, and `stacks` for the third-party systems, which are the default.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, TopicPartition

from benchmarks.clients.programs import run
from kafkalab import Lab
from kafkalab.history.loading import read_history
from kafkalab.history.service_events import Journeys

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    """`says` is a part of the reason for which it must fail. With none it must pass. `build` is for Maven."""

    source: Path
    env: Mapping[str, str]
    says: str | None = None
    build: tuple[str, ...] = ()


def shop(mistake: str, says: str | None) -> Case:
    return Case(HERE.parent / "examples" / "shop", {"SHOP_MISTAKE": mistake}, says)


SHOP = {
    "careful": shop("", None),
    "answer-early": shop("answer-early", "Answer only once Kafka has acknowledged"),
    "commit-early": shop("commit-early", "Commit an offset only once its record is stored"),
    "insert-twice": shop("insert-twice", "Make the write idempotent"),
    "dual-write": shop("dual-write", "That is a dual write"),
    "give-up": shop("give-up", "An error handler gave up"),
}
STACKS = {
    "spring-careless": Case(HERE / "stacks/spring", {}, "Answer only once Kafka has acknowledged"),
    "spring-careful": Case(HERE / "stacks/spring", {"SPRING_PROFILES_INCLUDE": "careful"}),
    "debezium": Case(HERE / "stacks/debezium", {}),
    # This release gives its task up for good if the database is still down when it tries to start again.
    "debezium-3.1": Case(
        HERE / "stacks/debezium", {}, "stopped storing", ("-Ddebezium.version=3.1.3.Final",)
    ),
    "rsyslog": Case(HERE / "stacks/rsyslog", {}, "lost"),
    "streams-at-least-once": Case(HERE / "stacks/streams", {"GUARANTEE": "at_least_once"}, "verify failed"),
    "streams-exactly-once": Case(HERE / "stacks/streams", {"GUARANTEE": "exactly_once_v2"}),
}


def postgres_on_path(folder: Path) -> str:
    """Debian keeps the server off the PATH, and it refuses to run as root."""
    found = shutil.which("postgres") or max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default="")
    user = "setpriv --reuid=nobody --regid=nogroup --clear-groups" if os.geteuid() == 0 else ""
    folder.mkdir()
    for name in ("postgres", "initdb"):
        (folder / name).write_text(f'#!/bin/sh\nexec {user} "{Path(found).parent / name}" "$@"\n')
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def prepare(case: Case, home: Path) -> None:
    shutil.copytree(case.source, home)
    if (home / "pom.xml").exists():
        run("mvn", "-B", "-q", "package", *case.build, cwd=home)
    if "postgres" in (home / "kafkalab.yaml").read_text():
        home.chmod(0o777)
        run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", cwd=home)


def rows(home: Path) -> list[str]:
    """The table, from a server in single-user mode."""
    ask = ["postgres", "--single", "-D", "data", "-c", "wal_level=logical", "postgres"]
    said = subprocess.run(
        ask, input="select id from orders", cwd=home, capture_output=True, text=True, check=True
    )
    return [line.split('"')[1] for line in said.stdout.splitlines() if 'id = "' in line]


def records(lab: Lab, topic: str) -> list[tuple[bytes, bytes]]:
    """Keys and values, as a stock consumer is given them."""
    consumer = Consumer({**lab.client_config, "group.id": "own-count", "enable.partition.eof": True})
    left, found = set(consumer.list_topics(topic, 10).topics[topic].partitions), []
    consumer.assign([TopicPartition(topic, number, 0) for number in left])
    while left and (message := consumer.poll(30)) is not None:
        if message.error():
            left.discard(message.partition())
        else:
            found.append((message.key(), message.value()))
    consumer.close()
    return found


def own_count(name: str, home: Path, lab: Lab, run: dict[str, Any]) -> dict[str, Any]:
    """What the verdict's figures should be, from the system's own files and topics. The shop's are gone by now."""
    inputs = read_history(Path(run["folder"])).of(Journeys)[-1].inputs
    accepted = [each.id for each in inputs if each.answer == "accepted"]
    if name.startswith("spring"):
        stored = rows(home)
    elif name.startswith("debezium"):
        accepted = rows(home)
        stored = [json.loads(value)["after"]["id"] for _, value in records(lab, "shop.public.orders")]
    elif name == "rsyslog":
        accepted = (home / "app.log").read_text().split()
        stored = [value.decode() for _, value in records(lab, "logs")]
    elif name.startswith("streams"):
        totals = dict(records(lab, "invoices"))
        return {"verified": sum(map(int, totals.values())) == len(records(lab, "orders"))}
    else:
        return {}
    copies = Counter(stored)
    return {
        "lost": len(set(accepted) - set(copies)),
        "duplicated": sum(count > 1 for count in copies.values()),
    }


def play(name: str, case: Case, home: Path, out: Path) -> bool:
    """The shop is timed as a newcomer meets it, with the start of a temporary lab."""
    prepare(case, home)
    command = [sys.executable, "-m", "kafkalab", "chaos", "system-safety", "--json", "--out", str(out)]
    command += ["--system", str(home / "kafkalab.yaml")]
    lab = Lab.start(name=f"systems-{os.getpid()}", runtime="local") if name in STACKS else None
    try:
        began = time.monotonic()
        done = subprocess.run(
            command + (["--name", lab.name] if lab else []),
            env=os.environ | case.env,
            capture_output=True,
            text=True,
        )
        seconds, (result,) = time.monotonic() - began, json.loads(done.stdout)["runs"]
        counts = result["system"] or {}
        own = own_count(name, home, lab, result) if lab and counts else {}
    finally:
        if lab:
            lab.down()
    right = done.returncode == bool(case.says) and (case.says or "") in (result["reason"] or "")
    agrees = all(
        counts[key] in (value, None) for key, value in own.items()
    )  # a stalled system has no loss yet
    figures = {key: counts.get(key) for key in ("accepted", "lost", "duplicated", "verified")}
    print(
        f"{name}: {'right' if right and agrees else 'WRONG'}, {result['verdict']} in {seconds:.0f} s, {figures}"
    )
    print(f"  own count: {own or 'none'}\n  {result['reason'] or result['proved']}", flush=True)
    return right and agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=", ".join(["shop", "stacks", *SHOP, *STACKS])
    )
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--out", type=Path, help="where to keep the runs' folders")
    options = parser.parse_args()
    groups: dict[str, Mapping[str, Case]] = {"shop": SHOP, "stacks": STACKS}
    names = [name for word in options.cases or ["stacks"] for name in groups.get(word, [word])]
    if unknown := set(names) - {*SHOP, *STACKS}:
        parser.error(f"there is no case {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(temporary)).chmod(0o755)
        os.environ["PATH"] = postgres_on_path(folder / "bin")
        right = [
            play(name, (SHOP | STACKS)[name], folder / f"{name}-{number}", options.out or folder / "runs")
            for number in range(options.repeats)
            for name in names
        ]
    print(f"{sum(right)} of {len(right)} right")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())

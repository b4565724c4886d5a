"""Whole systems on real brokers. Each mistake of the shop meets only the steps of `system-safety` that catch it."""

import json
import secrets
import shutil
import signal
import sqlite3
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from kafkalab.waiting import wait_until
from kafkalab.yaml_input import load, plain, to_yaml
from tests.driving import ROOT, chaos, kafkalab, started

pytestmark = [pytest.mark.kafka, pytest.mark.slow]
SYSTEM = ["--system", "shop/kafkalab.yaml"]
HEALTHY, *STEPS = plain(load(ROOT / "scenarios/system-safety.yaml"))["steps"]
PRODUCERS, CONSUMERS = (step for step in STEPS if step.get("each") in ("producers", "consumers"))
OUTAGE = [{"kill": "db"}, {"wait": "4s"}, {"start": "db"}]
(DATABASE,) = (step for step in STEPS if step.get("each") == "dependencies")
# The shop's worker gives up within two seconds, so the long outage can be short.
DATABASE["steps"] = [{"wait": "4s"} if step.get("wait") == "35s" else step for step in DATABASE["steps"]]


def change(file, *pairs):
    text = Path(file).read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    Path(file).write_text(text)


@pytest.fixture
def shop(lab):
    """A copy with a topic and a group of its own, whose database outlives the run."""
    shutil.copytree(ROOT / "examples/shop", "shop")
    name = f"orders-{secrets.token_hex(4)}"
    change("shop/shop.py", 'TOPIC = "orders"', f'TOPIC = "{name}"')
    change("shop/worker.py", '"billing"', f'"{name}"')
    change("shop/kafkalab.yaml", "{scratch}/shop.db", "shop.db", "drain: 5s", "drain: 3s")
    return name


def scenario(*steps):
    Path("steps.yaml").write_text(to_yaml({"steps": [HEALTHY, *steps]}))
    return "steps.yaml"


def rows(table):
    return Counter(id for (id,) in sqlite3.connect("shop/shop.db").execute(f"select id from {table}"))


def accepted(run):
    events = map(json.loads, (Path(run["folder"]) / "history.jsonl").read_text().splitlines())
    (journeys,) = (event for event in events if event["kind"] == "journeys")
    return {id for id, _, _, answer, *_ in journeys["inputs"] if answer == "accepted"}


def test_the_careful_shop_passes_system_safety(shop):
    (run,) = chaos("system-safety", *SYSTEM)
    assert [step["step"] for step in run["steps"] if not step["ok"]] == []
    assert "kill consumer at the answer to OffsetCommit (worker)" in [step["step"] for step in run["steps"]]
    assert accepted(run) <= rows("orders").keys() == rows("invoices").keys()
    assert (set(rows("orders").values()), run["system"]["accepted"]) == ({1}, len(accepted(run)))
    page = (Path(run["folder"]) / "report.html").read_text()
    assert all(f'data-process="{name}"' in page for name in ("db", "api", "worker-1", "worker-2"))


@pytest.mark.parametrize(
    ("mistake", "steps", "cause"),
    [
        (
            "answer-early",
            [PRODUCERS],
            "before it had sent the record. Answer only once Kafka has acknowledged.",
        ),
        ("commit-early", [CONSUMERS], "before it had stored it. Commit an offset only once"),
        ("commit-early", [DATABASE], "before it had stored it. Commit an offset only once"),
        ("insert-twice", [CONSUMERS], "after storing it and before committing it"),
        ("dual-write", [PRODUCERS], "between the two writes. That is a dual write."),
        ("give-up", OUTAGE, "An error handler gave up"),
    ],
)
def test_a_classic_mistake_fails_with_its_cause(shop, monkeypatch, mistake, steps, cause):
    monkeypatch.setenv("SHOP_MISTAKE", mistake)
    (run,) = chaos(scenario(*steps), *SYSTEM, code=1)
    assert cause in run["reason"]
    orders, invoices = rows("orders"), rows("invoices")
    assert set(run["system"]["lost_ids"]) == (accepted(run) | orders.keys()) - invoices.keys()
    assert set(run["system"]["duplicated_ids"]) == {id for id, count in orders.items() if count > 1}


def test_a_worker_that_exits_without_its_database_is_started_again_and_no_other_crash_is(shop, lab):
    change("shop/worker.py", "if stopping.wait(0.2):", "if sys.exit('no database'):")
    result = lab.run(scenario(*OUTAGE), system="shop/kafkalab.yaml")
    assert (result.verdict, result.system.lost) == ("pass", 0)
    assert any(
        "for lack of db" in check.text and check.evidence == ("no database",) for check in result.checks
    )

    change(
        "shop/worker.py",
        "consumer.close()",
        "open('stopped', 'w')",
        "consumer.subscribe",
        "assert not __import__('os').path.exists('stopped')\nconsumer.subscribe",
    )
    result = lab.run(scenario({"restart": "worker-2"}, {"wait": "3s"}), system="shop/kafkalab.yaml")
    assert (result.verdict, result.reason.startswith("worker-2 crashed with exit code 1")) == ("fail", True)


def test_a_worker_that_an_outage_stalls_for_good_is_not_saved_by_a_restart(shop):
    change("shop/worker.py", "stopping.wait(0.2)", "stopping.wait(0.2 if attempt < 10 else None)")
    (run,) = chaos(scenario(DATABASE), *SYSTEM, "--recover-within", "20", code=1)
    assert "stopped storing" in run["reason"]


def test_a_worker_that_stores_and_has_stopped_committing_fails(shop):
    change(
        "shop/worker.py",
        "def commit() -> None:",
        "def commit() -> None:\n    if open('starts').read() != '.': return",
    )
    change(
        "shop/worker.py", "stopping = ", "print(end='.', file=open('starts', 'a'), flush=True)\nstopping = "
    )
    change("shop/kafkalab.yaml", "instances: 2", "instances: 1")
    (run,) = chaos(scenario({"restart": "worker"}), *SYSTEM, "--recover-within", "10", code=1)
    assert "did not catch up in 10 s" in run["reason"]


def test_a_retry_that_comes_late_is_no_loss(shop):
    """It is not even in Kafka meanwhile, so no group is behind."""
    change("shop/kafkalab.yaml", "drain: 3s", "drain: 20s")
    late = "threading.Timer(8, producer.produce, (TOPIC, order, id)).start()"
    change(
        "shop/api.py",
        "        reports = q",
        f"        if id[-1] == '7':\n            {late}\n            return self.answer(202)\n        reports = q",
    )
    (run,) = chaos(scenario({"restart": "worker"}), *SYSTEM)
    assert any(id.endswith("7") for id in accepted(run))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("/invoices", "/bills", "invoices could not be read: HTTP 404"),
        ("get: http://127.0.0.1:{db.port}/invoices", "run: echo nothing", "got no input into invoices"),
        ("drain:", "verify: 'true'\ndrain:", "also passed with an id that was never sent"),
        ("db.py {port}", "absent.py {port}", "db exited with code 2 before it was ready"),
    ],
)
def test_missing_evidence_gives_no_verdict(shop, old, new, said):
    change("shop/kafkalab.yaml", old, new)
    limit = [] if "verify" in new else ["--ready-timeout", "10"]
    (run,) = chaos(scenario({"restart": "worker"}), *SYSTEM, *limit, code=3)
    assert said in run["reason"]


@pytest.mark.parametrize(("mistake", "code"), [("", 0), ("insert-twice", 1)])
def test_verify_judges_a_sum_of_inputs_that_a_command_sends(shop, monkeypatch, mistake, code):
    monkeypatch.setenv("SHOP_MISTAKE", mistake)
    system = plain(load(Path("shop/kafkalab.yaml")))
    count = "sqlite3.connect('shop.db').execute('select count(*) from orders').fetchone()[0]"
    check = f"import sqlite3, sys; sys.exit({count} != len(open(sys.argv[1]).readlines()))"
    post = "import sys, urllib.request as r; r.urlopen(sys.argv[1], sys.stdin.buffer.read())"
    send = {"run": [sys.executable, "-S", "-c", post, "http://127.0.0.1:{api.port}/"], "rate": 5}
    del system["stored"], system["processes"]["worker"]["instances"]  # a rebalance would double rows too
    Path("shop/kafkalab.yaml").write_text(
        to_yaml(system | {"send": send, "verify": ["{python}", "-c", check, "{accepted}"]})
    )
    (run,) = chaos(scenario(CONSUMERS), *SYSTEM, code=code)
    assert run["system"]["verified"] == (sum(rows("orders").values()) == len(accepted(run))) == (not code)


def test_bytes_go_from_topic_to_topic(lab):
    Path("order.bin").write_bytes(body := b"\0\0\0\0\1\x1e{id}\xff")
    Path("relay.py").write_text(
        "import os, confluent_kafka as k\n"
        "at = {'bootstrap.servers': os.environ['KAFKA_BOOTSTRAP_SERVERS']}\n"
        "c = k.Consumer({**at, 'group.id': 'raw', 'auto.offset.reset': 'earliest', 'enable.auto.commit': False})\n"
        "p = k.Producer(at)\n"
        "c.subscribe([os.environ['KAFKALAB_TOPIC']])\n"
        "while True:\n"
        "    if batch := [m for m in c.consume(50, 0.2) if not m.error()]:\n"
        "        [p.produce('raw-out', m.value()) for m in batch], p.flush(), c.commit(asynchronous=False)\n"
    )
    Path("relay.yaml").write_text(
        "processes: {relay: {run: '{python} relay.py'}}\n"
        "send: {topic: raw-in, body_file: order.bin}\nstored: {topic: raw-out}"
    )
    (run,) = chaos(scenario(CONSUMERS), "--system", "relay.yaml")
    copies = Counter(lab.topic("raw-out").values())
    assert copies.keys() == {body.replace(b"{id}", id.encode()) for id in accepted(run)}
    assert run["system"]["duplicated"] == sum(count > 1 for count in copies.values()) > 0


def test_no_process_outlives_a_sigkill_of_kafkalab(shop, lab):
    """As PostgreSQL's children do, the sleeper takes a session of its own and drops its variables."""
    sleeper = "processes:\n  sleeper: {run: sh -c 'env -i setsid sleep 600 & wait'}"
    change("shop/kafkalab.yaml", "processes:", sleeper)

    def theirs():
        found = psutil.process_iter(["cwd", "status"])
        return [
            each
            for each in found
            if each.info["cwd"] == str(Path("shop").resolve()) and each.info["status"] != "zombie"
        ]

    with started("chaos", scenario({"pause": ["db", "sleeper"]}, {"wait": "60s"}), *SYSTEM) as owner:
        next(line for line in owner.stdout if "pause db" in line)
        assert len(theirs()) == 6
        owner.send_signal(signal.SIGKILL)
    wait_until("the reaper", lambda: str(theirs()) if theirs() else None, 30)
    wait_until("the lab", lambda: "lent" if lab._live.store.load().borrowed else None, 90)


@pytest.mark.extra
def test_explore_finds_and_shrinks_a_mistake_with_no_hint(shop, monkeypatch):
    monkeypatch.setenv("SHOP_MISTAKE", "insert-twice")
    done = kafkalab("explore", "--json", "--seed", "1", "--runs", "8", "--controllers", "1", *SYSTEM)
    failure = json.loads(done.stdout)["failure"]
    steps = plain(load(Path(failure["scenario"])))["steps"]
    assert (done.returncode, failure["check"]) == (1, "duplicates")
    assert [step["kill"] for step in steps if "kill" in step] in (["consumers"], ["worker"])

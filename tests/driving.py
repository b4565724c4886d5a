"""Driving kafkalab as a user does, and looking for what it leaves behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from kafkalab.waiting import wait_until

ROOT = Path(__file__).resolve().parent.parent
SMALL = ["--mode", "kraft-combined", "--brokers", "1"]
COMMAND = [sys.executable, "-m", "kafkalab"]

# The bundled scenarios that change a cluster for good. They take too long for every push.
CHANGING = [
    "rolling-upgrade",
    "zookeeper-migration",
    "migration-rollback",
    "elr-lowers-min-isr",
    "retire-broker",
    "controller-disk-loss",
    "failed-disk",
]

STANDIN = {
    "kraft": "kafkalab-standin/apache/kafka:{version}",
    "zookeeper": "kafkalab-standin/cp-kafka:7.9.6",
    "zookeeper-server": "kafkalab-standin/cp-zookeeper:7.9.6",
    "base": "kafkalab-standin/base",
}


def kafkalab(*arguments, env=None, cwd=None, input=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        input=input or "",
        capture_output=True,
        encoding="utf-8",
        timeout=1500,
    )


def started(*arguments):
    """kafkalab in the background, as at a terminal: a shell's `&` would have it ignore SIGINT."""
    return subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def succeed(*arguments, **options):
    done = kafkalab(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def chaos(*arguments, code=0, **options):
    """The runs of `chaos --json`, once it has ended with this exit code."""
    done = kafkalab("chaos", "--json", *arguments, **options)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)["runs"]


def hosted(runtime, mode="kraft"):
    """The arguments of `Lab.start` for this runtime."""
    if runtime == "local":
        return {"runtime": runtime, "mode": mode}
    image = STANDIN["zookeeper" if mode == "zookeeper" else "kraft"]
    return {"runtime": runtime, "mode": mode, "image": image, "zookeeper_image": STANDIN["zookeeper-server"]}


def flags(runtime, mode="kraft"):
    return [
        word
        for name, value in hosted(runtime, mode).items()
        for word in (f"--{name.replace('_', '-')}", value)
    ]


def docker(*arguments):
    return subprocess.run(["docker", *arguments], check=True, capture_output=True, text=True).stdout


def leftovers(runtime="local"):
    """The labs of this test run's state folder, their processes, and on Docker all that carries a lab's label."""
    state = os.environ["KAFKALAB_STATE_DIR"]
    found = [folder.name for folder in Path(state, "labs").glob("*")]
    for process in psutil.process_iter(["environ", "cmdline"]):
        environment, command = process.info["environ"] or {}, " ".join(process.info["cmdline"] or ())
        ours = "KAFKALAB_LAB_TOKEN" in environment or "kafkalab.lab.reaper" in command
        if ours and environment.get("KAFKALAB_STATE_DIR") == state:
            found.append(f"{process.pid} {command[-80:]}")
    if runtime == "docker":
        for listing in (["ps", "--all"], ["volume", "ls"], ["network", "ls"]):
            found += docker(*listing, "--quiet", "--filter", "label=kafkalab.lab").split()
        found += docker("ps", "--all", "--quiet", "--filter", "label=kafkalab.helper").split()
    return found


def wait_for_no_leftovers(runtime="local"):
    wait_until("the reaper", lambda: ", ".join(leftovers(runtime)) or None, 90, 0.3)

"""An operator who carries out a runbook to the letter, on bare Kafka processes and with Kafka's own tools.

Each machine is a loopback address and a folder. Kafka's scripts are not in its jars, so each is a line here that starts
the same class. Those that find a node by its command line would find every machine's, and use a file with its pid.
"""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from kafkalab.runtimes.local import jars, jvm
from kafkalab.waiting import wait_until

TOOLS = {
    "kafka-topics": "org.apache.kafka.tools.TopicCommand",
    "kafka-features": "org.apache.kafka.tools.FeatureCommand",
    "kafka-cluster": "org.apache.kafka.tools.ClusterTool",
    "kafka-log-dirs": "org.apache.kafka.tools.LogDirsCommand",
    "kafka-metadata-quorum": "org.apache.kafka.tools.MetadataQuorumCommand",
    "kafka-reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
    "kafka-configs": "kafka.admin.ConfigCommand",
    "kafka-storage": jvm.STORAGE_TOOL,
    "zookeeper-shell": "org.apache.zookeeper.ZooKeeperMainWithTlsSupportForKafka -server",
}


def unpack(version, home):
    """A Kafka folder, as far as a runbook needs one."""
    jars.fetch(version, print, os.environ)
    (home / "bin").mkdir(parents=True)
    artifact = f"-Dartifact=org.apache.kafka:kafka-tools:{version}"
    subprocess.run(["mvn", "-q", "-B", "dependency:copy", artifact, f"-DoutputDirectory={home}"], check=True)
    words = jvm.command(version, [], "")[:-1]
    words[-1] += f":{home}/kafka-tools-{version}.jar"
    java = " ".join(words)
    quiet = re.sub(r"-Dlog4j.configuration=\S+", "", java)
    acls = "kafka.admin.AclCommand" if version < "4" else "org.apache.kafka.tools.AclCommand"
    scripts = {name: f'exec {quiet} {main} "$@"' for name, main in {**TOOLS, "kafka-acls": acls}.items()}
    for kind, main in (("kafka", jvm.KAFKA), ("zookeeper", jvm.ZOOKEEPER)):
        scripts[f"{kind}-server-start"] = (
            f'{java} {main} "$2" >"$MACHINE/log" 2>&1 </dev/null & echo $! >"$MACHINE/pid"'
        )
        scripts[f"{kind}-server-stop"] = 'kill "$(cat "$MACHINE/pid")"'
    scripts = {f"{name}.sh": text for name, text in scripts.items()}
    scripts["pgrep"] = 'grep -qs . "/proc/$(cat "$MACHINE/pid")/cmdline"'
    for name, text in scripts.items():
        (home / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (home / "bin" / name).chmod(0o755)
    return home


class Operator:
    """`fill` has what they put in place of the runbook's placeholders."""

    def __init__(self, folder, home, fill):
        self.folder, self.home, self.fill, self.variables = folder, home, fill, {}

    def file(self, node):
        (self.folder / node).mkdir(exist_ok=True)
        return self.folder / node / "server.properties"

    def log(self, node):
        return (self.folder / node / "log").read_text()

    def sh(self, commands, node="laptop", check=True):
        own = {"CONFIG": str(self.file(node)), "MACHINE": str(self.folder / node), **self.variables}
        env = {**os.environ, **own, "PATH": f"{self.home}/bin:{os.environ['PATH']}"}
        script = ["bash", "-eo", "pipefail", "-c", commands]
        done = subprocess.run(script, cwd=self.home, env=env, capture_output=True, text=True, timeout=120)
        assert not (check and done.returncode), f"{commands}\n{done.stdout}\n{done.stderr}"
        return done.stdout + (done.stderr + "failed" if done.returncode else "")

    def blocks(self, text):
        """Each fenced block's language and text, and the nodes that the line above it names."""
        for above, language, body in re.findall(r"(?ms)^(?:([^\n`][^\n]*)\n\n)?```(\w+)\n(.*?)\n```$", text):
            for placeholder, value in self.fill.items():
                body = body.replace(placeholder, value)
            named = re.findall("`(.+?)`", above) if re.match("On `|In the settings of", above) else []
            yield language, body, named

    def do(self, text, after=lambda node, said: None):
        """`after` is called when a block has run on a node, or on the laptop."""
        for language, body, nodes in self.blocks(text):
            for node in nodes or ["laptop"]:
                if language == "diff":
                    self._edit(self.file(node), body.splitlines())
                else:
                    after(node if "server-start" in body else None, self.sh(body, node))

    def until(self, commands, pattern):
        def lacking():
            return (
                None
                if re.search(pattern, said := self.sh(commands, check=False), re.S)
                else said or "nothing"
            )

        wait_until(f"{commands} to say {pattern}", lacking, 90, 0.5)

    def end_all(self):
        for file in self.folder.glob("*/pid"):
            with suppress(psutil.NoSuchProcess):
                if str(file.parent) in " ".join((process := psutil.Process(int(file.read_text()))).cmdline()):
                    process.kill()

    def _edit(self, file: Path, diff):
        lines = file.read_text().splitlines() if file.exists() else []
        for line in diff:
            if line.startswith("- "):
                lines.remove(line[2:])
            elif line[2:] not in lines:  # a second attempt finds the controller's file there
                lines.append(line[2:])
        file.write_text("".join(f"{line}\n" for line in lines))

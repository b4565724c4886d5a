"""Write the jar lock of a Kafka version: `python scripts/lock_kafka.py 4.3.2 ...`. Needs mvn."""

import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from kafkalab.runtimes.local.maven import DEPENDENCY_PLUGIN, pom

LOCKS = Path(__file__).resolve().parent.parent / "kafkalab/runtimes/local/locks"
# One logging back end for every version; it starts faster than Log4j 2.
LOGGING = ["ch.qos.reload4j:reload4j:1.2.25", "org.slf4j:slf4j-reload4j:1.7.36"]
# Kafka 4.0 loads these classes whatever the back end is, and does not declare them.
LOG4J_2 = ["org.apache.logging.log4j:log4j-api:2.25.5", "org.apache.logging.log4j:log4j-core:2.25.5"]
LISTED = re.compile(r"\s+([^:\s]+):([^:]+):jar:(?:([^:]+):)?([^:]+):(?:compile|runtime):(.+?\.jar)")


def resolve(roots: list[str]) -> dict[str, Path]:
    """Every jar that `roots` need at run time, by coordinates."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(pom(roots, transitive=True), encoding="utf-8")
        options = ["-DincludeScope=runtime", "-DoutputFile=list", "-DoutputAbsoluteArtifactFilename=true"]
        subprocess.run(["mvn", "-B", "-q", f"{DEPENDENCY_PLUGIN}:list", *options], cwd=folder, check=True)
        listed = LISTED.findall(Path(folder, "list").read_text(encoding="utf-8"))
    return {
        ":".join(filter(None, [group, name, version, classifier])): Path(file)
        for group, name, classifier, version, file in listed
    }


def main(versions: list[str]) -> None:
    for version in versions:
        extra = LOG4J_2 if version.startswith("4.0.") else []
        jars = resolve([f"org.apache.kafka:kafka_2.13:{version}", *LOGGING, *extra])
        lines = [f"{hashlib.sha256(file.read_bytes()).hexdigest()} {name}\n" for name, file in jars.items()]
        (LOCKS / f"{version}.lock").write_text("".join(lines), encoding="utf-8")
        print(f"{version}: {len(lines)} jars")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Builds one small program for each of eight Kafka clients: python programs.py FOLDER

Each program reads KAFKA_BOOTSTRAP_SERVERS and KAFKALAB_TOPIC, keeps its client's defaults, and takes:

  produce         write a unique value every 20 ms; after SIGTERM, flush for at most 5 s
  consume         read in a group from the earliest offset, and commit in the client's ordinary way
  transact        commit two unique values at a time, and never abort; only confluent-kafka and java have it
  --group NAME    the group, which is otherwise "readers"
  --safe          acks=all, and idempotence where the client has it
  --account FILE  append each value that the client reported as delivered
"""

import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


@dataclass(frozen=True)
class Python:
    package: str
    release: str
    sources = HERE / "python"

    def install(self, home: Path) -> None:
        run(sys.executable, "-m", "venv", home)
        run(home / "bin/python", "-m", "pip", "install", f"{self.package}=={self.release}")

    def command(self, home: Path) -> list[str | Path]:
        return [home / "bin/python", home / f"with_{self.package.replace('-', '_')}.py"]

    def version(self, home: Path) -> str:
        code = f"from importlib.metadata import version; print(version({self.package!r}))"
        return run(home / "bin/python", "-c", code)


@dataclass(frozen=True)
class Java:
    sources = HERE / "java"

    def install(self, home: Path) -> None:
        run("mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib", cwd=home)
        run("javac", "-cp", "lib/*", "Client.java", cwd=home)

    def command(self, home: Path) -> list[str | Path]:
        small = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m"]
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        return ["java", *small, quiet, "-cp", f"{home}:{home}/lib/*", "Client"]

    def version(self, home: Path) -> str:
        (jar,) = home.glob("lib/kafka-clients-*.jar")
        return jar.stem.removeprefix("kafka-clients-")


@dataclass(frozen=True)
class KafkaJS:
    sources = HERE / "kafkajs"

    def install(self, home: Path) -> None:
        run("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", cwd=home)

    def command(self, home: Path) -> list[str | Path]:
        return ["node", home / "client.js"]

    def version(self, home: Path) -> str:
        return str(json.loads((home / "node_modules/kafkajs/package.json").read_text())["version"])


@dataclass(frozen=True)
class Go:
    module: str
    sources = HERE / "go"

    def install(self, home: Path) -> None:
        run("go", "build", "-o", "client", f"./{Path(self.module).name}", cwd=home)

    def command(self, home: Path) -> list[str | Path]:
        return [home / "client"]

    def version(self, home: Path) -> str:
        words = run("go", "version", "-m", home / "client").split()
        return words[words.index(self.module) + 1].removeprefix("v")


PROGRAMS: dict[str, Python | Java | KafkaJS | Go] = {
    "confluent-kafka": Python("confluent-kafka", "2.16.2"),
    "kafka-python": Python("kafka-python", "3.0.13"),
    "aiokafka": Python("aiokafka", "0.15.0"),
    "java": Java(),
    "kafkajs": KafkaJS(),
    "kafka-go": Go("github.com/segmentio/kafka-go"),
    "sarama": Go("github.com/IBM/sarama"),
    "franz-go": Go("github.com/twmb/franz-go"),
}
CLIENTS = tuple(PROGRAMS)


def installed(name: str, folder: str | Path) -> Path:
    """The program's own folder. Its name holds a digest of the sources, so that an edit gets a new build."""
    if name not in PROGRAMS:
        raise ValueError(f"unknown client {name!r}: choose from {', '.join(CLIENTS)}")
    program = PROGRAMS[name]
    files = sorted(path for path in program.sources.rglob("*") if path.is_file() and path.suffix != ".pyc")
    digest = hashlib.sha256(repr(program).encode() + b"".join(path.read_bytes() for path in files))
    home = Path(folder).resolve() / f"{name}-{digest.hexdigest()[:8]}"
    if not (home / "built").exists():
        shutil.copytree(program.sources, home, dirs_exist_ok=True)
        program.install(home)
        (home / "built").touch()
    return home


def build(name: str, folder: str | Path) -> list[str]:
    """Installs or compiles the program under `folder`, unless it is there, and returns its command."""
    home = installed(name, folder)
    return [str(word) for word in PROGRAMS[name].command(home)]


def version(name: str, folder: str | Path) -> str:
    """The version of the client library, as read from the build."""
    home = installed(name, folder)
    return PROGRAMS[name].version(home)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for client in CLIENTS:
        print(client, version(client, sys.argv[1]), *build(client, sys.argv[1]), flush=True)

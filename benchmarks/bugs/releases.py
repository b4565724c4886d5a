"""Installing one release of a client library, with the program that uses it.

A program reads KAFKA_BOOTSTRAP_SERVERS, KAFKALAB_TOPIC and KAFKALAB_INSTANCE. It has short timeouts, logs
the errors that its client reports, and goes on. Its one argument is its shape, such as "plain".
"""

import hashlib
import shutil
import sys
from pathlib import Path

from benchmarks.clients.programs import run

HERE = Path(__file__).resolve().parent
PYTHON = ("confluent-kafka", "kafka-python", "aiokafka")
# The first release of each that is installed on the running Python. Earlier ones get Python 3.8.
MODERN = {"confluent-kafka": (2, 1), "kafka-python": (2, 0, 3), "aiokafka": (0, 8)}
GO = {
    "sarama": "github.com/IBM/sarama",
    "kafka-go": "github.com/segmentio/kafka-go",
    "franz-go": "github.com/twmb/franz-go",
}


def before(release: str, first: tuple[int, ...]) -> bool:
    return tuple(map(int, release.split("."))) < first


def sources(library: str) -> Path:
    return HERE / ("python" if library in PYTHON else f"go/{library}" if library in GO else library)


def install(library: str, release: str, home: Path) -> None:
    if library in PYTHON:
        python: str | Path = sys.executable
        if before(release, MODERN[library]):
            python = home.parent / "python-3.8/bin/python"
            if not python.exists():
                run("micromamba", "create", "-y", "-p", python.parents[1], "-c", "conda-forge", "python=3.8")
        run(python, "-m", "venv", home)
        run(home / "bin/python", "-m", "pip", "install", f"{library}=={release}")
    elif library in GO:
        module, program = GO[library], home / "main.go"
        if library == "sarama" and before(release, (1, 40)):
            module = "github.com/Shopify/sarama"
            program.write_text(program.read_text().replace(GO[library], module))
        (home / "go.mod").write_text(f"module bugs\n\ngo 1.24\n\nrequire {module} v{release}\n")
        run("go", "build", "-mod=mod", "-buildvcs=false", "-o", "client", cwd=home)
    elif library == "java":
        copy = ("dependency:copy-dependencies", "-DoutputDirectory=lib", f"-Dkafka.version={release}")
        run("mvn", "-B", "-q", *copy, cwd=home)
        run("javac", "-cp", "lib/*", "Client.java", cwd=home)
    else:
        run("npm", "install", "--no-audit", "--no-fund", "--prefix", home, f"kafkajs@{release}")


def command(library: str, release: str, shape: str, folder: Path) -> list[str]:
    """Installs or compiles a release under `folder`, unless it is there, and returns the program's command."""
    source = sources(library)
    home = folder.resolve() / f"{library}-{release}"
    # Scripts run from a copy, so only a compiled program is built again when its source changes.
    files = sorted(path for path in source.iterdir() if path.is_file())
    compiled = files if library == "java" or library in GO else []
    stamp = home / f"built-{hashlib.sha256(b''.join(map(Path.read_bytes, compiled))).hexdigest()[:8]}"
    if not stamp.exists():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
    if not stamp.exists() or not compiled:
        for path in files:
            shutil.copy(path, home)
    if not stamp.exists():
        install(library, release, home)
        stamp.touch()
    if library in PYTHON:
        return [str(home / "bin/python"), str(home / f"with_{library.replace('-', '_')}.py"), shape]
    if library in GO:
        return [str(home / "client"), shape]
    if library == "java":
        small = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m"]
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        return ["java", *small, quiet, "-cp", f"{home}:{home}/lib/*", "Client", shape]
    return ["node", str(home / "client.js")]

"""Public bugs of Kafka clients, each with a program that it breaks: python -m benchmarks.bugs.cases FOLDER

A program reads KAFKA_BOOTSTRAP_SERVERS, KAFKALAB_TOPIC and KAFKALAB_INSTANCE. It has short timeouts, logs
the errors that its client reports, and goes on. Bugs that have the same library and shape share a program.
"""

import hashlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.clients.programs import run

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Bug:
    name: str
    library: str
    report: str
    symptom: str
    fault: str
    broken: str
    fixed: str | None
    flags: tuple[str, ...] = ()  # they describe the service or its cluster, and never name a fault
    shape: str = "plain"  # the program's argument


OLD = ("--kafka", "3.9")  # Kafka 4 no longer takes some requests of old releases
ONCE = ("--guarantee", "exactly-once")
RELAY = ("--input", "orders", "--output", "invoices", *ONCE)

BUGS: tuple[Bug, ...] = (
    Bug(
        "librdkafka-2933",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/issues/2933",
        symptom="A consumer whose commit fails during a rebalance never fetches again.",
        fault="commits are refused with REBALANCE_IN_PROGRESS while an instance joins",
        broken="1.4.2",
        fixed="2.16.2",
        flags=OLD,
        shape="revoke",
    ),
    Bug(
        "librdkafka-3020",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/issues/3020",
        symptom="A read_committed consumer is given the compressed records of aborted transactions.",
        fault="none: the program aborts some of its own transactions",
        broken="1.5.0",
        fixed="2.16.2",
        flags=(*OLD, "--id-from", "key"),
        shape="aborts",
    ),
    Bug(
        "librdkafka-4953",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/issues/4953",
        symptom="An idempotent producer raises its epoch, and stores a batch twice.",
        fault="a Produce is refused while the answer to another is dropped",
        broken="2.16.2",
        fixed=None,
        flags=ONCE,
        shape="idempotent",
    ),
    Bug(
        "librdkafka-2840",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/pull/2840",
        symptom="Writing and reading hang on a partition that went away and came back.",
        fault="the topic is deleted and made again",
        broken="1.4.1",
        fixed="2.16.2",
        flags=OLD,
    ),
    Bug(
        "librdkafka-4162",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/pull/4162",
        symptom="A consumer does not notice a truncation, and commits past records that it never got.",
        fault="a log is truncated below the consumer's position, and grows again",
        broken="2.0.2",
        fixed="2.16.2",
        flags=OLD,
    ),
    Bug(
        "librdkafka-txn-crash",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/releases/tag/v1.4.4",
        symptom="A transactional producer crashes when a request to or for its coordinator fails.",
        fault="the transaction coordinator is frozen until a request times out",
        broken="1.4.2",
        fixed="2.16.2",
        flags=(*OLD, *RELAY),
        shape="relay",
    ),
    Bug(
        "librdkafka-kip-447",
        "confluent-kafka",
        "https://github.com/confluentinc/librdkafka/releases/tag/v1.6.0",
        symptom="An instance that has lost its partitions still commits its transaction.",
        fault="an instance freezes in a transaction past its session, and wakes",
        broken="1.5.0",
        fixed="2.16.2",
        flags=(*OLD, *RELAY),
        shape="relay",
    ),
    Bug(
        "kafka-python-2553",
        "kafka-python",
        "https://github.com/dpkp/kafka-python/issues/2553",
        symptom="A retriable fetch error makes poll() raise AttributeError.",
        fault="Fetch gets FENCED_LEADER_EPOCH or another of the rarer retriable errors",
        broken="2.1.1",
        fixed="3.0.13",
        flags=OLD,
    ),
    Bug(
        "kafka-python-2570",
        "kafka-python",
        "https://github.com/dpkp/kafka-python/issues/2570",
        symptom="A connection that is opened again skips the SASL login, and is refused.",
        fault="a broker closes connections: it restarts, or SASL sessions expire",
        broken="2.1.3",
        fixed="3.0.13",
        flags=(*OLD, "--security-protocol", "SASL_PLAINTEXT"),
    ),
    Bug(
        "kafka-python-1985",
        "kafka-python",
        "https://github.com/dpkp/kafka-python/issues/1985",
        symptom="The heartbeat thread and poll() deadlock when a heartbeat times out.",
        fault="open connections fall silent, while new ones work",
        broken="2.0.1",
        fixed="3.0.13",
        flags=OLD,
    ),
    Bug(
        "kafka-python-2978",
        "kafka-python",
        "https://github.com/dpkp/kafka-python/pull/2978",
        symptom="A consumer does not notice a truncation, and commits past records that it never got.",
        fault="a log is truncated below the consumer's position, and grows again",
        broken="2.3.3",
        fixed="3.0.13",
        flags=OLD,
    ),
    Bug(
        "aiokafka-576",
        "aiokafka",
        "https://github.com/aio-libs/aiokafka/issues/576",
        symptom="One Metadata request that times out ends all refreshing of metadata.",
        fault="idle connections fall silent past the request timeout, and then leaders move",
        broken="0.5.2",
        fixed="0.15.0",
        flags=OLD,
    ),
    Bug(
        "aiokafka-844",
        "aiokafka",
        "https://github.com/aio-libs/aiokafka/issues/844",
        symptom="An instance that has lost its partitions still commits its transaction.",
        fault="an instance freezes in a transaction past its session, and wakes",
        broken="0.15.0",
        fixed=None,
        flags=RELAY,
        shape="relay",
    ),
    Bug(
        "aiokafka-1115",
        "aiokafka",
        "https://github.com/aio-libs/aiokafka/pull/1115",
        symptom="An idempotent producer drops a batch, and every later one is out of sequence.",
        fault="Produce gets KAFKA_STORAGE_ERROR",
        broken="0.12.0",
        fixed="0.15.0",
        flags=OLD,
        shape="idempotent",
    ),
    Bug(
        "kafkajs-253",
        "kafkajs",
        "https://github.com/tulios/kafkajs/pull/253",
        symptom="A consumer that cannot find its coordinator stops for good.",
        fault="the coordinator is killed, and is still listed when the retries end",
        broken="1.4.6",
        fixed="2.2.4",
        flags=OLD,
    ),
    Bug(
        "kafkajs-453",
        "kafkajs",
        "https://github.com/tulios/kafkajs/issues/453",
        symptom="A client goes on dialling a broker's old address.",
        fault="a broker comes back at another address, and leads again",
        broken="1.10.0",
        fixed="2.2.4",
        flags=OLD,
    ),
    Bug(
        "kafkajs-955",
        "kafkajs",
        "https://github.com/tulios/kafkajs/issues/955",
        symptom="Requests have no timeout, so a silent connection hangs the client for good.",
        fault="open connections fall silent, while new ones work",
        broken="1.15.0",
        fixed="2.2.4",
        flags=OLD,
    ),
    Bug(
        "kafkajs-818",
        "kafkajs",
        "https://github.com/tulios/kafkajs/issues/818",
        symptom="A consumer does not notice a truncation, and commits past records that it never got.",
        fault="a log is truncated below the consumer's position, and grows again",
        broken="2.2.4",
        fixed=None,
        flags=OLD,
    ),
    Bug(
        "sarama-1525",
        "sarama",
        "https://github.com/IBM/sarama/pull/1525",
        symptom="A group never reads partitions that are added while it runs.",
        fault="partitions are added, and no rebalance follows",
        broken="1.22.1",
        fixed="1.62.0",
        flags=OLD,
    ),
    Bug(
        "sarama-1430",
        "sarama",
        "https://github.com/IBM/sarama/issues/1430",
        symptom="After an idempotent producer gives up a record, every later one is out of sequence.",
        fault="Produce is refused, or the leader is gone, for longer than three retries",
        broken="1.26.1",
        fixed="1.62.0",
        flags=OLD,
        shape="idempotent",
    ),
    Bug(
        "sarama-2619",
        "sarama",
        "https://github.com/IBM/sarama/issues/2619",
        symptom="Retries reorder one key's records, though only one request may be in flight.",
        fault="Produce gets a retriable error for a moment",
        broken="1.45.2",
        fixed="1.62.0",
        flags=(*OLD, "--ordered"),
        shape="ordered",
    ),
    Bug(
        "kafka-go-891",
        "kafka-go",
        "https://github.com/segmentio/kafka-go/issues/891",
        symptom="A reader waits for a new log to reach its old offset, and skips all before it.",
        fault="the topic is deleted and made again",
        broken="0.4.51",
        fixed=None,
    ),
    Bug(
        "franz-go-908",
        "franz-go",
        "https://github.com/twmb/franz-go/issues/908",
        symptom="A client keeps a topic's first id, and never reads its successor.",
        fault="the topic is deleted and made again",
        broken="1.22.5",
        fixed=None,
    ),
    Bug(
        "java-12257",
        "java",
        "https://github.com/apache/kafka/pull/10952",
        symptom="A client ignores a new topic's metadata, since its leader epochs are lower.",
        fault="leaders change, and then the topic is deleted and made again",
        broken="2.8.1",
        fixed="4.3.2",
        flags=OLD,
    ),
    Bug(
        "java-13563",
        "java",
        "https://github.com/apache/kafka/pull/11631",
        symptom="A consumer that assigns its own partitions never commits again.",
        fault="the group's coordinator is lost twice",
        broken="3.1.0",
        fixed="4.3.2",
        flags=OLD,
        shape="assign",
    ),
)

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


def command(bug: Bug, release: str, folder: Path) -> list[str]:
    """Installs or compiles a release under `folder`, unless it is there, and returns the program's command."""
    library, source = bug.library, sources(bug.library)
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
        return [str(home / "bin/python"), str(home / f"with_{library.replace('-', '_')}.py"), bug.shape]
    if library in GO:
        return [str(home / "client"), bug.shape]
    if library == "java":
        small = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m"]
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        return ["java", *small, quiet, "-cp", f"{home}:{home}/lib/*", "Client", bug.shape]
    return ["node", str(home / "client.js")]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for case in BUGS:
        for version in filter(None, (case.broken, case.fixed)):
            print(case.name, version, *command(case, version, Path(sys.argv[1])), flush=True)

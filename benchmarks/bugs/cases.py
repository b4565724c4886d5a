"""Public bugs of Kafka clients, each with the release that has it and one that has its fix."""

from dataclasses import dataclass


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


ONCE = ("--guarantee", "exactly-once")
UNCLEAN = ("--set", "unclean.leader.election.enable=true")
LONGER = ("--for", "1s", "--seed", "1")  # any --for adds remade-topic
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
        flags=("--id-from", "key"),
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
        flags=(*ONCE, "--for", "10m", "--seed", "1", "--skip", "remade-topic"),
        shape="idempotent",
    ),
    Bug(
        "kafka-python-2553",
        "kafka-python",
        "https://github.com/dpkp/kafka-python/issues/2553",
        symptom="A retriable fetch error makes poll() raise AttributeError.",
        fault="Fetch gets FENCED_LEADER_EPOCH or another of the rarer retriable errors",
        broken="2.1.1",
        fixed="3.0.13",
    ),
    Bug(
        "kafka-python-2570",
        "kafka-python",
        "https://github.com/dpkp/kafka-python/issues/2570",
        symptom="A connection that is opened again skips the SASL login, and is refused.",
        fault="a broker closes connections: it restarts, or SASL sessions expire",
        broken="2.1.3",
        fixed="3.0.13",
        flags=("--security-protocol", "SASL_PLAINTEXT"),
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
        "kafkajs-253",
        "kafkajs",
        "https://github.com/tulios/kafkajs/pull/253",
        symptom="A consumer that cannot find its coordinator stops for good.",
        fault="the coordinator is killed, and is still listed when the retries end",
        broken="1.4.6",
        fixed="2.2.4",
        flags=("--set", "broker.session.timeout.ms=30000"),
    ),
    Bug(
        "kafkajs-453",
        "kafkajs",
        "https://github.com/tulios/kafkajs/issues/453",
        symptom="A client goes on dialling a broker's old address.",
        fault="a broker comes back at another address, and leads again",
        broken="1.10.0",
        fixed="2.2.4",
    ),
    Bug(
        "kafkajs-955",
        "kafkajs",
        "https://github.com/tulios/kafkajs/issues/955",
        symptom="Requests have no timeout, so a silent connection hangs the client for good.",
        fault="open connections fall silent, while new ones work",
        broken="1.15.0",
        fixed="2.2.4",
    ),
    Bug(
        "kafkajs-818",
        "kafkajs",
        "https://github.com/tulios/kafkajs/issues/818",
        symptom="A consumer does not notice a truncation, and commits past records that it never got.",
        fault="a log is truncated below the consumer's position, and grows again",
        broken="2.2.4",
        fixed=None,
        flags=UNCLEAN,
    ),
    Bug(
        "sarama-1525",
        "sarama",
        "https://github.com/IBM/sarama/pull/1525",
        symptom="A group never reads partitions that are added while it runs.",
        fault="partitions are added, and no rebalance follows",
        broken="1.22.1",
        fixed="1.62.0",
    ),
    Bug(
        "sarama-2619",
        "sarama",
        "https://github.com/IBM/sarama/issues/2619",
        symptom="Retries reorder one key's records, though only one request may be in flight.",
        fault="Produce gets a retriable error for a moment",
        broken="1.45.2",
        fixed="1.62.0",
        flags=("--ordered",),
        shape="ordered",
    ),
    Bug(
        "franz-go-908",
        "franz-go",
        "https://github.com/twmb/franz-go/issues/908",
        symptom="A client keeps a topic's first id, and never reads its successor.",
        fault="the topic is deleted and made again",
        broken="1.22.5",
        fixed=None,
        flags=LONGER,
    ),
    Bug(
        "java-12257",
        "java",
        "https://github.com/apache/kafka/pull/10952",
        symptom="A client ignores a new topic's metadata, since its leader epochs are lower.",
        fault="leaders change, and then the topic is deleted and made again",
        broken="2.8.1",
        fixed="4.3.2",
        flags=LONGER,
    ),
    Bug(
        "java-13563",
        "java",
        "https://github.com/apache/kafka/pull/11631",
        symptom="A consumer that assigns its own partitions never commits again.",
        fault="the group's coordinator is lost twice",
        broken="3.1.0",
        fixed="4.3.2",
        shape="assign",
    ),
)

CURRENT = {
    "confluent-kafka": "2.16.2",
    "kafka-python": "3.0.13",
    "aiokafka": "0.15.0",
    "java": "4.3.2",
    "kafkajs": "2.2.4",
    "kafka-go": "0.4.51",
    "sarama": "1.62.0",
    "franz-go": "1.22.5",
}

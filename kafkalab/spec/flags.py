"""The flags that describe a lab. Each row gives a command-line option, and what else its table says.

`kafkalab --help` imports this, so it imports nothing of kafkalab.
"""

from typing import NamedTuple

MODES = ("kraft", "kraft-combined", "zookeeper")
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
MAX_BROKERS = 50
MAX_QUORUM = 9
MAX_LOG_DIRS = 4


class Flag(NamedTuple):
    """`takes` is a range of numbers, a tuple of words, a placeholder for any text, or None for a switch.

    `help` is for the command line, and `about` for a scenario's schema. An alias with a dot is only for scenarios.
    """

    name: str
    takes: range | tuple[str, ...] | str | None
    help: str
    about: str = ""
    aliases: tuple[str, ...] = ()
    repeatable: bool = False

    @property
    def key(self) -> str:
        return "set" if self.name == "settings" else self.name

    @property
    def spellings(self) -> list[str]:
        """On the command line, without the dashes."""
        return [word.replace("_", "-") for word in (self.key, *self.aliases) if "." not in word]


# The fields of `ClusterOptions`. Each is also a key of a scenario's `cluster`, and can be given to --compare.
CLUSTER_FLAGS = (
    Flag("mode", MODES, "Default: kraft.", ", ".join(MODES)),
    Flag("brokers", range(1, MAX_BROKERS + 1), "Default: 3.", "the number of brokers"),
    Flag(
        "controllers",
        range(1, MAX_QUORUM + 1),
        "The size of the quorum. Default: 3.",
        "the size of the quorum",
        ("zookeepers",),
    ),
    Flag(
        "replication_factor",
        range(1, MAX_BROKERS + 1),
        "Also of internal topics. Default: up to 3.",
        "how many replicas a partition has",
        ("replication.factor", "rf", "default.replication.factor"),
    ),
    Flag(
        "min_isr",
        range(1, MAX_BROKERS + 1),
        "Default: 2 from a factor of 3, else 1.",
        "how many in-sync replicas an acks=all write needs",
        ("min.insync.replicas", "min-insync-replicas"),
    ),
    Flag("kafka", "VERSION", "3.9 to 4.4. Default: 4.3, and 3.9 for zookeeper.", "Kafka's version, like 4.3"),
    Flag(
        "racks",
        range(1, 27),
        "Spread the brokers and the quorum over N racks.",
        "the number of racks to spread brokers and quorum over",
    ),
    Flag("rack", "RACK=NODE,...", "Put these nodes in a rack.", "each rack's nodes", repeatable=True),
    Flag(
        "settings",
        "KEY=VALUE",
        "Any broker setting. broker:KEY and controller:KEY reach only that role.",
        "broker settings under Kafka's names",
        repeatable=True,
    ),
    Flag(
        "timers", ("fast", "kafka"), "Default: fast, which notices a failure in about 2 s.", "fast or kafka"
    ),
    Flag(
        "security_protocol",
        PROTOCOLS,
        "Of the listener that clients use. Default: PLAINTEXT.",
        "the protocol of the listener that clients use",
        ("security.protocol",),
    ),
    Flag(
        "sasl_mechanism",
        MECHANISMS,
        "Default: PLAIN. By itself it means SASL_SSL.",
        "how clients log in, with a SASL protocol",
        ("sasl.mechanism",),
    ),
    Flag(
        "quorum",
        ("static", "dynamic"),
        "Default: static. A dynamic one can gain and lose controllers.",
        "static or dynamic",
    ),
    Flag(
        "log_dirs",
        range(1, MAX_LOG_DIRS + 1),
        "Each broker's log directories. Default: 1.",
        "the number of log directories of each broker",
    ),
)

# The fields of `Hosting`. A scenario must run on any machine, so it cannot have them.
RUNTIME = Flag(
    "runtime",
    ("auto", "docker", "local"),
    "Default: KAFKALAB_RUNTIME. Without it, `up` uses Docker if it answers, and a temporary lab is local.",
)
HOSTING_FLAGS = (
    RUNTIME,
    Flag("port", range(1, 65536), "The first broker's port. Default for `up`: the first free from 9092."),
    Flag("advertise_host", "HOST", "For clients on other machines. Without it, only loopback listens."),
    Flag("image", "IMAGE", "Docker: Kafka's image. It may hold {version}."),
    Flag("zookeeper_image", "IMAGE", "Docker: ZooKeeper's image."),
    Flag("ui", None, "Docker: add Kafbat UI, on port 8080."),
)

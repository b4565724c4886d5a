"""The options of a lab that is like someone's own cluster. Where it has to differ, the user is told."""

from pathlib import Path

from kafkalab.audit.copying import closer_copy
from kafkalab.audit.lab_shape import lab_options
from kafkalab.audit.live.cluster import LiveCluster
from kafkalab.audit.live.shape import small_spec
from kafkalab.audit.nodes import Node
from kafkalab.audit.reading import Reading
from kafkalab.cli.terminal import progress
from kafkalab.phrases import one_line
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.settings import OPEN_BY_DEFAULT
from kafkalab.spec.snapshot import Snapshot

# With the options come the user's own names for the lab's nodes.
Lookalike = tuple[ClusterOptions, dict[str, str]]


def of_files(reading: Reading[Node], kafka: str | None = None) -> Lookalike:
    options, names = reading.lab_options()
    if kafka is None and options.kafka != reading.kafka:
        theirs = f"runs Kafka {reading.kafka}" if reading.kafka else "does not tell its Kafka version"
        progress(f"the file {theirs}; the lab runs {options.kafka}, the nearest that kafkalab has")
    return options, names


def copy_of_files(reading: Reading[Node], kafka: str | None) -> ClusterOptions:
    """For `--from`, whose lab may be migrated or upgraded."""
    options, dropped = closer_copy(reading, *of_files(reading, kafka))
    if dropped:
        progress(one_line(f"the lab leaves out these settings of yours: {', '.join(dropped)}"))
    if OPEN_BY_DEFAULT in options.settings:
        progress(f"the lab has none of your ACLs or logins, so it sets {OPEN_BY_DEFAULT}=true")
    return options


def of_live(snapshot: Snapshot, kafka: str | None = None) -> Lookalike:
    """The options hold no address, so nothing that is done to the lab can reach the cluster.

    Its nodes keep the lab's names, so that no line of output seems to kill one of the user's.
    """
    cluster = LiveCluster(snapshot)
    spec = small_spec(cluster)
    options, names = lab_options(spec)
    progress(f"{snapshot.address} is only read; what follows happens in a lab of its shape")
    brokers = sum(node.is_broker for node in cluster.nodes.values())
    if len(spec.brokers) < brokers:
        progress(f"the lab has {len(spec.brokers)} brokers in place of {brokers}")
    if not snapshot.quorum or len(spec.quorum) < len(snapshot.quorum.voters):
        theirs = len(snapshot.quorum.voters) if snapshot.quorum else "a number that is not known"
        progress(f"the lab's quorum has {len(spec.quorum)} voters in place of {theirs}")
    if kafka is None and not (options.kafka or "").startswith(f"{cluster.kafka}."):
        progress(
            f"the cluster runs Kafka {cluster.kafka}; the lab runs {options.kafka}, the nearest that kafkalab has"
        )
    return options, {name: name for name in names}


def read_live(servers: str, command_config: Path | None) -> Snapshot:
    # An audit of files need not spend the time to import a Kafka client.
    from kafkalab.cluster.client_properties import read_security
    from kafkalab.cluster.snapshot import take_snapshot

    return take_snapshot(servers, read_security(command_config) if command_config else None)

"""The setting that a misspelt name was meant to be. Kafka passes over a name that it does not know."""

import re
from difflib import get_close_matches
from functools import lru_cache

from kafkalab.audit.nodes import UNCLEAN, VOTERS, ZOOKEEPER_CONNECT
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, REPLICATION_DEFAULTS

# The settings that an audit rests on.
WATCHED = (
    *REPLICATION_DEFAULTS,
    UNCLEAN,
    VOTERS,
    ZOOKEEPER_CONNECT,
    "node.id",
    "broker.id",
    "broker.rack",
    "process.roles",
    "listeners",
    "advertised.listeners",
    "listener.security.protocol.map",
    "inter.broker.listener.name",
    "controller.listener.names",
    "log.dirs",
)
# Real settings whose names are close to a watched one, and names that people expect to work.
_LOOKALIKES = re.compile(
    r"log\.dir|control\.plane\..*|unclean\.leader\.election\.interval\.ms|confluent\..*|.*\.ms|broker\.list"
)
_MISNOMERS = {"replication.factor": DEFAULT_RF, "min.isr": MIN_ISR, "rack": "broker.rack"}


@lru_cache(maxsize=4096)
def meant_by(name: str) -> str | None:
    if name in WATCHED or len(name) > 64 or _LOOKALIKES.fullmatch(name):
        return None
    return _MISNOMERS.get(name) or next(iter(get_close_matches(name, WATCHED, n=1, cutoff=0.85)), None)

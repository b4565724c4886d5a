"""Start a real Kafka cluster, break it on purpose, and prove what happened.

The public API is what this file names. It is imported on first use, so that the CLI and the pytest plugin
start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kafkalab.api.lab import Lab
    from kafkalab.api.node import Node
    from kafkalab.api.topic import Topic
    from kafkalab.errors import KafkalabError, KafkaRefusal, LabError, UsageError, WaitTimeout
    from kafkalab.lab.status import Status
    from kafkalab.verdict.result import RunResult

__version__ = "0.2.0"
__all__ = [
    "KafkaRefusal",
    "KafkalabError",
    "Lab",
    "LabError",
    "Node",
    "RunResult",
    "Status",
    "Topic",
    "UsageError",
    "WaitTimeout",
]

_HOMES = {
    "Lab": "api.lab",
    "Node": "api.node",
    "Topic": "api.topic",
    "Status": "lab.status",
    "RunResult": "verdict.result",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)

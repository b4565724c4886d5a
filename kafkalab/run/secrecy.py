"""A run's folder gets shared, so it keeps no password and no key."""

from collections.abc import Iterable
from pathlib import Path

from kafkalab.spec.masking import masked
from kafkalab.spec.security import Security


def masked_words(command: Iterable[str], security: Security | None) -> tuple[str, ...]:
    return tuple(masked(word, security) for word in command)


def mask_logs(folder: Path, security: Security) -> None:
    """For logs that nobody writes any more. Reports quote from them, now and whenever they are drawn again."""
    for log in list(folder.glob("*.log")):
        aside = log.with_suffix(".masked")
        with log.open("rb") as source, aside.open("wb") as sink:
            for line in source:
                sink.write(
                    masked(line.decode(errors="surrogateescape"), security).encode(errors="surrogateescape")
                )
        aside.replace(log)

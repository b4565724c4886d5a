"""What each runtime can do. It is known by the runtime's name, so a plan can be refused before a lab starts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from kafkalab.errors import UsageError
from kafkalab.faults.effects import Break, Delay, Effect, Erase, LinkRule, Shorten

Name = Literal["local", "docker", "attached", "kubernetes"]
ON_A_COPY = "try it on a copy, with --from FILE"


@dataclass(frozen=True)
class Traits:
    # kafkalab made the nodes, and so may add, damage and remove them.
    ours: bool
    # The nodes run from images on a network of their own, and an engine publishes their ports.
    containers: bool
    # Each broker has a listener that no fault touches.
    private_listener: bool
    # The key under which a system file names what runs beside the nodes, and is not kafkalab's to start.
    neighbours: Literal["compose", "deployment"] | None = None
    # For each kind of effect or link action that does not work: the error, and the fix.
    refusals: Mapping[type, tuple[str, str]] = field(default_factory=dict)

    def require(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            if refusal := self.refusals.get(type(effect.action if isinstance(effect, LinkRule) else effect)):
                raise UsageError(*refusal)


_NOT_OUR_DISKS = "kafkalab will not damage a disk of an attached project", ON_A_COPY

TRAITS: Mapping[str, Traits] = {
    "local": Traits(ours=True, containers=False, private_listener=True),
    "docker": Traits(ours=True, containers=True, private_listener=True),
    "attached": Traits(
        ours=False,
        containers=True,
        private_listener=False,
        neighbours="compose",
        refusals=dict.fromkeys((Erase, Shorten, Break), _NOT_OUR_DISKS),
    ),
    "kubernetes": Traits(
        ours=False,
        containers=True,
        private_listener=True,
        neighbours="deployment",
        refusals={
            **dict.fromkeys(
                (Erase, Shorten, Break), ("kafkalab will not damage a disk on Kubernetes", ON_A_COPY)
            ),
            Delay: (
                "kafkalab cannot delay a link on Kubernetes, since a delay would not end by itself",
                ON_A_COPY,
            ),
        },
    ),
}


def runtime_named(word: str) -> Name:
    """A word that is damaged counts as local, where only processes that carry the lab's token are ended."""
    return next((name for name in get_args(Name) if name == word), "local")

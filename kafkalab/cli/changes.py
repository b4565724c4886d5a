"""`kafkalab upgrade`, `migrate` and `configure`."""

from typing import Annotated

import typer

from kafkalab.cli.flags import Name, named_lab, option, pairs
from kafkalab.cli.terminal import progress, say
from kafkalab.errors import UsageError


def upgrade(
    kafka: Annotated[
        str | None, option(metavar="VERSION", help="Restart every node on this version.")
    ] = None,
    finalize: Annotated[bool, option("--finalize", help="Raise the features. It cannot be undone.")] = False,
    image: Annotated[str | None, option(metavar="IMAGE", help="Docker: that version's image.")] = None,
    name: Name = None,
) -> None:
    """Upgrade a lab, one node at a time. Until it is finalized, the same command goes back.

    Example: kafkalab upgrade --kafka 4.3
    """
    from kafkalab.lab.changes import upgrade
    from kafkalab.lab.changes.reshape import Reshaper

    if bool(kafka) == finalize or (image and finalize):
        raise UsageError("an upgrade has two steps", "first give --kafka VERSION, and then --finalize alone")
    lab = named_lab(name)
    with lab.locked():
        if kafka:
            upgrade.upgrade(Reshaper(lab), kafka, image)
        else:
            for feature, level in upgrade.finalize(Reshaper(lab)).items():
                say(f"{feature}={level}")
    say(f"every node runs Kafka {lab.spec.versions[0]}")
    if lab.spec.phase == "upgrade":
        say(f"finalize it with --finalize, or go back with --kafka {lab.spec.kafka}")


def migrate(
    to: Annotated[
        str | None,
        option(metavar="PHASE", help="provision, hybrid, dual-write or finalize. Default: finalize."),
    ] = None,
    back: Annotated[
        bool, option("--back", help="Return to ZooKeeper, from any phase before finalize.")
    ] = False,
    name: Name = None,
) -> None:
    """Migrate a lab from ZooKeeper to KRaft. It prints the settings that change in each phase.

    Example: kafkalab migrate --to dual-write
    """
    from kafkalab.lab.changes import migration
    from kafkalab.lab.changes.reshape import Reshaper

    if back and to is not None:
        raise UsageError("--back goes all the way to ZooKeeper, and takes no --to", "use one of the two")
    lab = named_lab(name)
    with lab.locked():
        if back:
            migration.migrate_back(Reshaper(lab, tell=say))
        else:
            migration.migrate(Reshaper(lab, tell=say), "finalize" if to is None else to.lower())
    phase = lab.spec.phase
    say(f"the migration is in the phase {phase}" if phase else f"the lab is now {lab.spec.summary}")


def configure(
    settings: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE...", help="A value of `default` takes it back.")
    ],
    topic: Annotated[
        str | None, option("--topic", metavar="NAME", help="Any topic. Default: the cluster's defaults.")
    ] = None,
    name: Name = None,
) -> None:
    """Change the cluster's defaults, or a topic's settings.

    Example: kafkalab configure min.insync.replicas=2
    """
    from kafkalab.api.lab import Lab
    from kafkalab.forms.settings import DEFAULT

    given = pairs(settings, "configure", "min.insync.replicas=2")
    lab = Lab.attach(name or "default", progress=progress)
    subject = lab if topic is None else lab.topic(topic)
    subject.configure({key: None if value == DEFAULT else value for key, value in given.items()})
    say(f"configured {topic or 'the cluster'}")

"""`kafkalab upgrade`, `migrate` and `configure`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import Name, named_lab, option, pairs
from kafkalab.cli.terminal import progress, say
from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.lab.changes.reshape import Reshaper
    from kafkalab.lab.live import LiveLab
    from kafkalab.runbook.document import Runbook

RunbookFile = Annotated[
    Path | None,
    option(metavar="FILE", help="Where the runbook goes. Default: a new folder in kafkalab-runs."),
]


@contextmanager
def changing(
    lab: "LiveLab", title: str, file: Path | None, tell: Callable[[str], object] = lambda _: None
) -> Iterator["Reshaper"]:
    """The runbook is written before the lab is touched, and named afterwards."""
    from kafkalab.lab.changes.reshape import Reshaper
    from kafkalab.run.folders import new_folder

    written: list[Path] = []

    def write(runbook: "Runbook") -> None:
        runs = Path("kafkalab-runs")
        try:
            (file.parent if file else runs).mkdir(parents=True, exist_ok=True)
            written.append(file or new_folder(runs, title) / "runbook.md")
            written[0].write_text(runbook.markdown(), encoding="utf-8")
        except OSError as error:
            written.clear()
            problem = f"cannot write {file or runs}: {error.strerror}"
            if file:
                raise UsageError(problem, "choose another --runbook") from None
            progress(f"warning: {problem}, so there is no runbook. Give --runbook FILE")

    with lab.locked():
        yield Reshaper(lab, tell=tell, plan=write)
    for path in written:
        progress(f"runbook: {path}")


def upgrade(
    kafka: Annotated[
        str | None, option(metavar="VERSION", help="Restart every node on this version.")
    ] = None,
    finalize: Annotated[bool, option("--finalize", help="Raise the features. It cannot be undone.")] = False,
    image: Annotated[str | None, option(metavar="IMAGE", help="Docker: that version's image.")] = None,
    runbook: RunbookFile = None,
    name: Name = None,
) -> None:
    """Upgrade a lab, one node at a time. Until it is finalized, the same command goes back.

    Example: kafkalab upgrade --kafka 4.3
    """
    from kafkalab.lab.changes import upgrade

    if bool(kafka) == finalize or (image and finalize):
        raise UsageError("an upgrade has two steps", "first give --kafka VERSION, and then --finalize alone")
    lab = named_lab(name)
    with changing(lab, "upgrade", runbook) as reshaper:
        if kafka:
            upgrade.upgrade(reshaper, kafka, image)
        else:
            for feature, level in upgrade.finalize(reshaper).items():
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
    runbook: RunbookFile = None,
    name: Name = None,
) -> None:
    """Migrate a lab from ZooKeeper to KRaft, and write a runbook.

    Example: kafkalab migrate --to dual-write
    """
    from kafkalab.lab.changes import migration

    if back and to is not None:
        raise UsageError("--back goes all the way to ZooKeeper, and takes no --to", "use one of the two")
    lab = named_lab(name)
    with changing(lab, "migrate", runbook, say) as reshaper:
        if back:
            migration.migrate_back(reshaper)
        else:
            migration.migrate(reshaper, "finalize" if to is None else to.lower())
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

"""A rolling upgrade, and the raising of features that finalizes it."""

from collections.abc import Mapping
from dataclasses import replace

from kafkalab.cluster import features
from kafkalab.cluster.features import METADATA
from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.errors import LabError, UsageError
from kafkalab.lab import health
from kafkalab.lab.changes.reshape import Reshaper
from kafkalab.runbook.upgrade import runbook
from kafkalab.spec import changes, versions
from kafkalab.spec.cluster import MIN_ISR


def upgrade(reshaper: Reshaper, kafka: str, image: str | None = None) -> None:
    """To an older version too, until the upgrade is finalized."""
    lab = reshaper.lab
    (version,) = changes.upgraded(lab.spec, kafka).versions
    blueprint = lab.blueprint
    if image and not blueprint.traits.containers:
        raise UsageError("--image works only on Docker", "leave it out")
    if lab.spec.versions == [version] and not lab.spec.unfinished:
        return
    if version != lab.spec.kafka and not (image or version in blueprint.images):
        require_image_for(version, blueprint.image)
    reshaper.require_no_fault()
    if image:
        lab.update(blueprint=replace(blueprint, images={**blueprint.images, version: image}))
    lab.runtime.fetch(version, lab.progress)
    command = f"upgrade --kafka {version}"
    reshaper.rescue(changes.upgraded(lab.spec, kafka), command)
    reshaper.begin()
    if version != lab.spec.kafka:
        reshaper.plan(runbook(reshaper.site, version))
    reshaper.save(lab.spec, command)
    reshaper.roll(changes.upgraded(lab.spec, kafka))
    health.check_version(lab)
    reshaper.end()


def require_image_for(version: str, image: str | None) -> None:
    if image and "{version}" not in image:
        raise UsageError(
            f"the image {image} holds one version, and the upgrade needs Kafka {version}",
            "give an --image that has it; {version} in an image's name stands for the version",
        )


def finalize(reshaper: Reshaper) -> dict[str, int]:
    """Returns the level of each feature that the release has."""
    lab = reshaper.lab
    goal = changes.finalized(lab.spec)
    reshaper.begin()
    if goal.kafka != lab.spec.kafka:
        reshaper.plan(runbook(reshaper.site, goal.kafka))
    supported = features.levels(lab.admin, lab.spec.brokers[0].id).supported
    if METADATA not in supported:
        raise LabError(f"{lab.spec.brokers[0].name} does not say which {METADATA} it supports")
    metadata = {METADATA: supported[METADATA]}
    others = {
        name: supported[name]
        for name, (since, _) in versions.FEATURES.items()
        if name in supported and goal.at_least(since)
    }
    # A controller that has just restarted may not have registered its new version yet.
    reshaper.wait(
        "Kafka to agree to the new features",
        lambda: attempt(lambda: features.raise_to(lab.admin, metadata, validate_only=True)),
    )
    reshaper.save(changes.finalized(lab.spec), changes.FINALIZE)
    if (
        versions.ELR in others and MIN_ISR in goal.controller_settings
    ):  # Kafka makes theirs the cluster's default
        lab.update(configured=True)
    # The others depend on the metadata's version.
    _raise(reshaper, metadata)
    _raise(reshaper, others)
    reshaper.end()
    return metadata | others


def _raise(reshaper: Reshaper, wanted: Mapping[str, int]) -> None:
    lab = reshaper.lab

    def require_raised() -> None:
        for node in lab.spec.brokers:
            finalized = features.levels(lab.admin, node.id).finalized
            if low := {name: level for name, level in wanted.items() if finalized.get(name, 0) < level}:
                features.raise_to(lab.admin, low)
                raise NoAnswer(f"{node.name} has yet to take up the new {', '.join(low)}")

    reshaper.wait("every broker to have the new features", lambda: attempt(require_raised))

"""From ZooKeeper to KRaft in the four phases of Kafka 3.9's guide, and back from any but the last."""

import time
from dataclasses import replace

from kafkalab.cluster import features
from kafkalab.cluster.features import METADATA
from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.lab import takeover
from kafkalab.lab.changes.reshape import Reshaper
from kafkalab.lab.live import LiveLab
from kafkalab.runbook import migration
from kafkalab.spec import changes
from kafkalab.spec.settings import PROTOCOL_VERSION

_FORGETTING = (
    "  ZooKeeper: raise /controller_epoch above KRaft's epoch, and delete /controller, if KRaft has taken it",
    "  ZooKeeper: delete /migration",
)


def migrate(reshaper: Reshaper, to: str = "finalize") -> None:
    lab, command = reshaper.lab, f"migrate --to {to}"
    if not (phases := changes.phases_to(lab.spec, to)):
        return
    reshaper.begin()
    if lab.spec.zookeepers:
        reshaper.plan(migration.runbook(reshaper.site))
    _raise_protocol(reshaper, command)
    for phase in phases:
        goal = changes.in_phase(lab.spec, phase)
        reshaper.tell(f"{phase}:")
        if phase == "provision":
            reshaper.tell_changes(lab.spec, goal, goal.controllers)
            with lab.znodes() as znodes:
                cluster_id = znodes.fields("/cluster/id")["id"]
            reshaper.save(goal, command, cluster_id=cluster_id)
            reshaper.settle()
            continue
        reshaper.save(replace(lab.spec, migration=phase), command)
        reshaper.roll(goal)
        if phase == "hybrid":
            reshaper.wait("the metadata to be copied", lambda: attempt(lambda: _require_copied(lab)))
            lab.update(quorum_back_at=time.time())  # the brokers have yet to hear from their new controller
            reshaper.settle()
        elif phase == "finalize":
            reshaper.wait("the controller to end the migration", lambda: attempt(lambda: _require_over(lab)))
    last = changes.migrated(lab.spec, to)
    reshaper.tell_changes(lab.spec, last, lab.spec.zookeepers)
    reshaper.end(last)


def migrate_back(reshaper: Reshaper) -> None:
    """A KRaft broker that went straight back to its first settings would start well, and know no topics."""
    lab = reshaper.lab
    changes.migrated_back(lab.spec)
    reshaper.require_no_fault()
    on_kraft = tuple(node for node in lab.spec.brokers if node.store == "kraft")
    hybrid = changes.stored_in(lab.spec, on_kraft, "hybrid")
    if on_kraft:
        reshaper.tell("back to hybrid:")
        reshaper.rescue(hybrid, changes.MIGRATE_BACK)
    # Until dual-write the way back needs no controller, so a migration that failed need not be mended first.
    failed = lab.spec.migration in ("provision", "hybrid") and (lab.spec.unfinished or reshaper.stranded())
    if not failed:
        reshaper.begin()
    reshaper.save(lab.spec, changes.MIGRATE_BACK)
    if on_kraft:
        reshaper.roll(hybrid)
    before, goal = lab.spec, changes.migrated_back(lab.spec)
    if before.controllers:
        reshaper.tell("back to ZooKeeper:")
        reshaper.tell_changes(before, goal, before.controllers)
        for line in _FORGETTING:
            reshaper.tell(line)
        reshaper.save(before.without(*before.controllers), changes.MIGRATE_BACK)
        if failed:
            reshaper.rescue(goal, changes.MIGRATE_BACK, before)
            takeover.pending(lab)  # before a rescued broker starts
        reshaper.settle()  # `takeover` ends the controllers, and gives the znodes back
    # A broker that has yet to hear from its new controller would ask KRaft's for leave to stop, for five minutes.
    reshaper.settle()
    reshaper.roll(goal, before)
    reshaper.end()


def _raise_protocol(reshaper: Reshaper, command: str) -> None:
    """Each broker takes the new version as a setting of its own. When all have, it becomes the cluster's."""
    spec = reshaper.lab.spec
    if (goal := changes.prepared(spec)) != spec:
        reshaper.tell("prepare:")
        reshaper.save(spec, command)
        own = {PROTOCOL_VERSION: goal.settings[PROTOCOL_VERSION]}
        nodes = (replace(n, settings={**n.settings, **own}) if n.is_broker else n for n in spec.nodes)
        reshaper.roll(replace(spec, nodes=tuple(nodes)))
        reshaper.save(goal, command)


def _require_copied(lab: LiveLab) -> None:
    """The controller notes the offset once its copy is committed. No earlier attempt has left one: see `takeover`."""
    with lab.znodes() as znodes:
        if znodes.kraft_epoch() is None:
            raise NoAnswer("no KRaft controller has taken /controller; it waits for every broker to register")
        if znodes.fields("/migration").get("kraft_metadata_offset", -1) < 0:
            raise NoAnswer("/migration has no offset yet")


def _require_over(lab: LiveLab) -> None:
    """In mid-migration the controller refuses any metadata.version, even the one that is in force."""
    level = features.levels(lab.admin, lab.spec.brokers[0].id).finalized.get(METADATA)
    if level is None:
        raise NoAnswer(f"{lab.spec.brokers[0].name} knows no {METADATA}")
    features.raise_to(lab.admin, {METADATA: level}, validate_only=True)

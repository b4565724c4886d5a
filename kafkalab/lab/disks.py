"""Making disk faults, and repairing the one that can be repaired."""

from collections.abc import Iterable
from dataclasses import replace

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import UsageError
from kafkalab.faults.effects import Break, DiskChange, Erase, Repair
from kafkalab.lab.live import LiveLab
from kafkalab.runtimes.protocol import NotApplied
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.directories import new_directory_id
from kafkalab.waiting import wait_until


def require_unfailed(lab: LiveLab, nodes: Iterable[NodeSpec]) -> None:
    for node in nodes:
        if node.name in lab.state.failed_disks:
            raise UsageError(f"a disk of {node.name} has failed already", "restart the broker to repair it")


def change(lab: LiveLab, node: NodeSpec, effect: DiskChange) -> None:
    failed = lab.state.failed_disks
    if isinstance(effect, Break):
        lab.update(failed_disks=(*failed, node.name))
    elif isinstance(effect, Erase) and node.votes and lab.spec.dynamic:
        # With the old disk's id it would vote as if it still had all that it had acknowledged.
        standing = "wiped" if node.standing == "member" else node.standing
        lab.reshape(lab.spec.with_node(replace(node, standing=standing, disk=new_directory_id())))
    try:
        lab.runtime.disks.change(node, effect)
    except NotApplied:
        lab.update(failed_disks=failed)
        raise


def ends_broker(lab: LiveLab, node: NodeSpec) -> bool:
    """Wait until a broker has noticed that a directory has failed. It exits if that was its only one."""

    def exited() -> bool:
        return lab.runtime.processes.states()[node.name].state == "down"

    def unnoticed() -> str | None:
        try:
            noticed = exited() or (lab.spec.log_dirs > 1 and lab.admin.failed_directories(node.id))
        except NoAnswer as error:
            return error.message
        return (
            None
            if noticed
            else "no error yet; it writes there every replica.high.watermark.checkpoint.interval.ms"
        )

    wait_until(f"{node.name} to notice its failed disk", unnoticed, lab.within, 0.1)
    return exited()


def repair(lab: LiveLab, nodes: Iterable[NodeSpec]) -> None:
    """Before they start."""
    for node in nodes:
        if node.name in lab.state.failed_disks:
            lab.runtime.disks.change(node, Repair(node.name))
            lab.update(failed_disks=tuple(name for name in lab.state.failed_disks if name != node.name))

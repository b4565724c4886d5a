"""Lending a lab to one run, and getting it back as it was."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from kafkalab.cluster.wire import attempt
from kafkalab.errors import KafkaRefusal, WaitTimeout
from kafkalab.lab import topics
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.lab.reaper import Reaper
from kafkalab.lab.state import Borrowed
from kafkalab.waiting import wait_until


class GroupInUse(WaitTimeout):
    """The topics are gone, and a group could not be deleted."""


@contextmanager
def borrow(lab: LiveLab, *, keep: bool, discard: bool) -> Iterator[Borrowed]:
    """Lock the lab. Afterwards it is healthy and, unless `keep`, rid of the run's topics and groups.

    With `discard` that is left to the caller, who may be about to remove the lab.
    """
    with lab.locked():
        if lab.state.borrowed:
            hand_back(lab)
        if lab.runtime.custody:
            lab.runtime.custody.claim()
        token = secrets.token_hex(8)
        loan = Borrowed(token, f"kafkalab-{token[:8]}")
        reaper = Reaper(lab.store.name, token, "hand-back")
        lab.update(borrowed=loan)
        try:
            yield loan
        finally:
            if discard:
                (lab.state.borrowed or loan).kill_program()
            else:
                hand_back(lab, keep=keep)
            # Skipped when the handing back fails or is interrupted: the reaper then tries once more.
            reaper.disarm()


def record_program(lab: LiveLab, pid: int) -> None:
    """Write down the process group of a program that has just started, for whoever ends the loan."""
    loan = lab.state.borrowed
    assert loan
    lab.update(borrowed=replace(loan, programs=(*loan.programs, ProcessGroup(pid, time.time()))))


def record_containers(lab: LiveLab, ids: Sequence[str]) -> None:
    """Write down the user's containers before any is touched."""
    loan = lab.state.borrowed
    assert loan
    lab.update(borrowed=replace(loan, containers=(*loan.containers, *ids)))


def record_ports(lab: LiveLab, ports: Sequence[int]) -> None:
    """Write down those of the user's processes, so that no lab takes one while its process is down."""
    loan = lab.state.borrowed
    assert loan
    lab.update(borrowed=replace(loan, ports=(*loan.ports, *ports)))


def hand_back(lab: LiveLab, *, keep: bool = False) -> None:
    loan = lab.state.borrowed
    assert loan
    loan.kill_program()
    if lab.state.down or lab.state.network:
        lab.progress("healing the lab")
    with ExitStack() as whatever_happens:
        if lab.runtime.custody:
            whatever_happens.callback(lab.runtime.custody.release)
        if loan.containers:
            whatever_happens.callback(lab.runtime.revive, loan.containers)
        Injector(lab).restore()
    if not keep:
        try:
            clear(lab, loan.prefix)
        except (KafkaRefusal, GroupInUse) as error:  # delete.topic.enable=false, say
            lab.progress(f"warning: a topic or group named {loan.prefix}… is left: {error.message}")
    lab.update(borrowed=None)


def clear(lab: LiveLab, prefix: str, patience: float = 60) -> None:
    """Delete the topics and groups whose names start with `prefix`. Kafka's internal topics stay."""

    def delete_groups() -> None:
        for node in lab.spec.brokers:
            for group in lab.coordinators.groups_of(node.id):
                if group.startswith(prefix):
                    lab.coordinators.delete(group)

    names = {topic for view in lab.views(None).values() for topic, _ in view.partitions}
    if doomed := sorted(name for name in names if name.startswith(prefix) and not name.startswith("__")):
        topics.delete(lab, doomed)
    # A killed consumer stays a member until its session ends, and a group with members cannot go.
    try:
        wait_until("the groups to be deleted", lambda: attempt(delete_groups), patience, 0.2)
    except WaitTimeout as error:
        raise GroupInUse(error.message, *error.advice) from None

"""Making, finding and removing labs."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from filelock import FileLock

from kafkalab import processes
from kafkalab.errors import KafkalabError, LabError, UsageError
from kafkalab.faults.kill import Kill
from kafkalab.faults.resume import Resume
from kafkalab.faults.stop import Stop
from kafkalab.lab import blueprints, borrowing, disks, fitting, health, host_ports
from kafkalab.lab.access import Access
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.lab.reaper import Duty, Reaper
from kafkalab.lab.state import Damaged, Down, LabState, Store, held, lab_names
from kafkalab.paths import state_dir
from kafkalab.runtimes import credentials
from kafkalab.runtimes.opening import runtime_for
from kafkalab.runtimes.protocol import Blueprint, Progress
from kafkalab.spec import review
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.options import ClusterOptions


def up(name: str, options: ClusterOptions, hosting: Hosting, progress: Progress) -> LiveLab:
    """A lab that outlives its maker. One that runs already, or kept its data, is never replaced."""
    store = Store(name)
    with store.locked(progress):
        state = store.load()
        if state and state.status in ("starting", "removing"):
            _remove(store, state, keep_data=False)
            state = None
        if state is None:
            lab, reaper = _launch(store, options, options.spec(), hosting, progress)
        else:
            fitting.require_same(state, options, hosting)
            lab = LiveLab(store, state, progress)
            if state.status == "running" and _has_nodes(lab):
                progress(f'the lab "{name}" is running already')
                _mend(lab)
                if state.relaunching:
                    lab.update(relaunching=False)
                return lab
            disks.repair(lab, lab.spec.brokers)
            _remove(store, state, keep_data=True)
            progress("starting on the data that was kept")
            lab, reaper = _launch(
                store, state.options, lab.spec, fitting.inherited(hosting, state), progress, kept=state
            )
        reaper.disarm()
        return lab


def start_temporary(
    options: ClusterOptions, hosting: Hosting, progress: Progress, later: Sequence[str] = ()
) -> tuple[LiveLab, Reaper]:
    """A lab on free ports that ends with this process, unless its reaper is disarmed.

    `later` are the Kafka versions that it will be upgraded to. Preparing one beside it could starve its brokers.
    So could another start, and temporary labs therefore take turns.
    """
    store = Store(f"tmp-{secrets.token_hex(4)}")
    spec, turn = options.spec(), FileLock(state_dir() / "start.lock")
    try:
        with held(turn, progress, "waiting for another lab to finish starting"), store.locked():
            return _launch(store, options, spec, hosting, progress, temporary=True, later=later)
    except BaseException:
        store.forget_lock()
        raise


def find(name: str, progress: Progress) -> LiveLab | None:
    store = Store(name)
    state = store.load()
    lab = LiveLab(store, state, progress) if state and state.status == "running" else None
    if not (lab and _has_nodes(lab)):
        return None
    try:
        lab.revive_forwarder()
    except (LabError, OSError) as error:  # the lab can still be looked at
        progress(f"warning: clients cannot reach every broker: {str(error).splitlines()[0]}")
    return lab


def require(name: str, progress: Progress) -> LiveLab:
    if lab := find(name, progress):
        return lab
    state, flag = Store(name).load(), "" if name == "default" else f" --name {name}"
    if state is None:
        others = f"other labs: {', '.join(lab_names())}" if lab_names() else ""
        raise UsageError(f'no lab named "{name}" is running', f"start one with `kafkalab up{flag}`", others)
    if state.status in ("starting", "removing"):
        raise LabError(
            f'the lab "{name}" is {state.status}', f"wait for it, or clear it with `kafkalab down{flag}`"
        )
    raise UsageError(
        f'the lab "{name}" is not running, and its data is kept',
        f"start it with `kafkalab up{flag}`, or remove it with `kafkalab down{flag}`",
    )


def down(
    store: Store, progress: Progress, *, keep_data: bool = False
) -> Literal["removed", "kept", "released"] | None:
    """None when there is no such lab. An attached project is healed and released, never removed."""
    if not store.folder.exists():
        return None
    with store.locked(progress):
        try:
            state, damaged = store.load(), False
        except Damaged:
            state, damaged = store.remains(), True
            if state is None or (keep_data and state.blueprint.traits.ours):
                raise
        if state is None and (state := store.remains()) is None:
            store.erase()
            return None
        lab = LiveLab(store, state, progress)
        if not lab.traits.ours:
            _let_go(lab, wait=not damaged)
            keep_data = False
        keep_data = keep_data and state.status in ("running", "kept")
        if keep_data and state.status == "running":
            _stop_cleanly(lab)
            disks.repair(lab, lab.spec.brokers)
        _remove(store, lab.state, keep_data=keep_data)
    if state.temporary and not keep_data:
        store.forget_lock()
    return "released" if not lab.traits.ours else "kept" if keep_data else "removed"


def reap(name: str, token: str, duty: Duty) -> None:
    store = Store(name)
    if duty != "keep-data":  # there, a later `up` has the same token
        processes.kill_marked(token)
    with store.locked():
        state = store.load()
        if state and duty == "hand-back":
            if state.borrowed and state.borrowed.token == token and not state.temporary:
                borrowing.hand_back(LiveLab(store, state, lambda _: None))
        elif state and state.blueprint.token == token and (duty == "remove" or state.relaunching):
            _remove(store, state, keep_data=duty == "keep-data")
        elif state is None:
            store.erase()
    if name.startswith("tmp-") and not store.folder.exists():
        store.forget_lock()


def _launch(
    store: Store,
    options: ClusterOptions,
    spec: ClusterSpec,
    hosting: Hosting,
    progress: Progress,
    *,
    temporary: bool = False,
    kept: LabState | None = None,
    later: Sequence[str] = (),
) -> tuple[LiveLab, Reaper]:
    runtime = hosting.choose_runtime(progress, prefer_docker=not temporary)
    identity = (kept.blueprint.token, kept.blueprint.cluster_id) if kept else blueprints.new_identity()
    reaper = Reaper(store.name, identity[0], "keep-data" if kept else "remove")
    try:
        with host_ports.picker(temporary=temporary, named=hosting.port) as picker:
            blueprint = blueprints.draw(store.name, spec, hosting, runtime, picker, identity)
            if kept:
                blueprint = _as_kept(blueprint, kept.blueprint)
            status: Literal["running", "starting"] = "running" if kept else "starting"
            state = LabState(blueprint, options, status, temporary, relaunching=bool(kept))
            store.save(state)
        if spec.secured:
            security = credentials.provide(store.folder, blueprint.host).for_clients(spec)
            Access(store.folder, security).save(blueprint.bootstrap)
        lab = LiveLab(store, state, progress)
        for warning in review.warnings(spec):
            progress(f"warning: {warning}")
        for version in later:
            lab.runtime.fetch(version, progress)
        with host_ports.needed(lab, spec.nodes):
            if kept and spec.zookeepers:
                _relaunch_zookeeper_mode(lab)
            else:
                lab.runtime.launch(spec.nodes, progress)
            health.wait_ready(lab)
        lab.update(status="running", relaunching=False)
    except BaseException:
        # If this fails too, the reaper tries again, and the first error is the one to tell.
        with suppress(KafkalabError, OSError):
            if left := store.load():
                _remove(store, left, keep_data=kept is not None)
            else:
                store.erase()
            reaper.disarm()
        raise
    return lab, reaper


def _as_kept(drawn: Blueprint, kept: Blueprint) -> Blueprint:
    """A dynamic quorum's log holds its voters' addresses. On other ports they could elect no leader to change them."""
    fixed = drawn.spec.controllers if drawn.spec.dynamic and not drawn.traits.containers else ()
    return replace(
        drawn, images=kept.images, ports={**drawn.ports, **{n.name: kept.ports[n.name] for n in fixed}}
    )


def _relaunch_zookeeper_mode(lab: LiveLab) -> None:
    """ZooKeeper keeps sessions on disk, so those of brokers that were killed return with it."""
    lab.runtime.launch(lab.spec.zookeepers, lab.progress)
    health.wait_serving(lab, lab.spec.zookeepers)
    lab.update(down={node.name: Down("killed", time.time()) for node in lab.spec.brokers})
    Injector(lab).outwait_sessions(lab.spec.brokers)
    lab.runtime.launch([*lab.spec.controllers, *lab.spec.brokers], lab.progress)
    lab.update(down={})


def _remove(store: Store, state: LabState, *, keep_data: bool) -> None:
    if not keep_data:
        with suppress(OSError):  # on a full disk, removing is the cure
            store.save(replace(state, status="removing"))
    if state.borrowed:
        state.borrowed.kill_program()
    runtime_for(state.blueprint, store.folder).remove(keep_data=keep_data)
    if keep_data:
        store.save(LabState(state.blueprint, state.options, "kept"))
    else:
        store.erase()


def _stop_cleanly(lab: LiveLab) -> None:
    """After a clean stop Kafka trusts each log, and every replica may lead again."""
    injector = Injector(lab)
    if not _has_nodes(lab):
        return
    lab.progress("stopping the nodes cleanly")
    injector.set_network([])
    if paused := injector.in_state("paused"):
        injector.apply(Resume(), paused)
    brokers = [node for node in injector.in_state("running") if node.is_broker]
    # A broker's shutdown waits for a quorum. Without one, a kill is all there is; it loses no page cache.
    for node in sorted(brokers, key=lambda node: node.votes):
        if lab.quorum().leader:
            injector.apply(Stop(), [node])
    injector.apply(Kill(), injector.in_state("running"))


def _let_go(lab: LiveLab, *, wait: bool) -> None:
    """An attached project gets back what we took. What its owner stopped or removed stays so."""
    whole = all(
        process.state == "running" or (process.container and name in lab.state.down)
        for name, process in lab.runtime.processes.states().items()
    )
    if whole and wait:
        try:
            _mend(lab)
        except LabError as error:
            lab.progress(f"warning: the project is not healthy: {error}")
    Injector(lab).undo()
    if loan := lab.state.borrowed:
        lab.progress(f"warning: a topic or group named {loan.prefix}… may be left in the project")


def _mend(lab: LiveLab) -> None:
    if lab.state.borrowed:
        borrowing.hand_back(lab)
    elif lab.state.down or lab.state.network or lab.traits.ours:
        if lab.state.down or lab.state.network:
            lab.progress("healing its faults and starting what is down")
        Injector(lab).restore()


def _has_nodes(lab: LiveLab) -> bool:
    """False after a reboot: the state says that nodes run, and none does."""
    processes_now = lab.runtime.processes.states()
    meant = [name for name in processes_now if name not in lab.state.down]
    return not meant or any(processes_now[name].state != "down" for name in processes_now)

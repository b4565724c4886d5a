"""A fake lab that can be upgraded, migrated and interrupted. It checks kafkalab's order of steps, and no more."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

from kafkalab.cluster import features, members
from kafkalab.cluster.admin import Admin
from kafkalab.lab import health, host_ports, injector, takeover
from kafkalab.lab.live import LiveLab, QuorumStatus
from kafkalab.lab.state import Store
from kafkalab.spec.directories import directory_bytes
from kafkalab.spec.views import PartitionView, View
from kafkalab.waiting import wait_until
from tests.fake_lab import fake_lab


class World:
    """`log` has all that was done to the cluster. `runs` has the version and store that each node started with.

    With `fuse` set to n, the nth change from now is interrupted just before it is made.
    """

    def __init__(self, monkeypatch, tmp_path, runtime="local", **options):
        self.lab = lab = fake_lab(monkeypatch, tmp_path, runtime, **options)
        self.runtime, self.log, self.fuse = lab.runtime, [], None
        self.runs = {node.name: (lab.spec.kafka, lab.spec.store_of(node)) for node in lab.spec.nodes}
        self.levels, self.migration_znode = {features.METADATA: 21}, False
        self.voters = {(node.id, directory_bytes(node)) for node in lab.spec.controllers}
        ids = [node.id for node in lab.spec.brokers]
        self.replicas = {("orders", 0): ids[::-1][:2], ("__consumer_offsets", 0): ids[-2:]}
        signal, prune, save = self.runtime.processes.signal, self.runtime.prune, Store.save

        def signalled(node, how, grace=0):
            self.did(f"{how} {node.name}")
            if how == "start":
                spec = self.lab.store.load().blueprint.spec
                assert node == spec.node(node.name), "a node starts as lab.json has it"
                self.runs[node.name] = spec.version_of(node), spec.store_of(node)
            return signal(node, how, grace)

        def pruned():
            for name in sorted(self.runs.keys() - {node.name for node in self.lab.spec.nodes}):
                self.did(f"discard {name}")
                del self.runs[name]
            prune()

        def saved(store, state):
            self.did(None)
            save(store, state)

        self.runtime.processes.signal, self.runtime.prune = signalled, pruned
        for owner, name, fake in [
            (Store, "save", saved),
            (injector, "time", SimpleNamespace(time=time.time, sleep=lambda _: None)),
            (health, "wait_until", lambda what, obstacle, *_: wait_until(what, obstacle, 5, 0)),
            (host_ports, "_require", lambda *_, **__: None),
            (health, "wait_healthy", self.wait_healthy),
            (LiveLab, "quorum", self.quorum),
            (LiveLab, "views", self.views),
            (LiveLab, "znodes", self.znodes),
            (takeover, "active_controller", lambda lab: None),
            (Admin, "reassigning", lambda _: []),
            (Admin, "reassign", lambda _, topic, moves: self.reassign(topic, moves)),
            (features, "levels", self.feature_levels),
            (features, "raise_to", self.raise_to),
            (members, "replicas", self.metadata_replicas),
            (members, "add_voter", lambda _, __, voter, ___: self.vote("add", voter)),
            (members, "remove_voter", lambda _, __, voter: self.vote("remove", voter)),
            (members, "unregister_broker", lambda _, broker: self.did(f"unregister {broker}")),
        ]:
            monkeypatch.setattr(owner, name, fake)

    def reopen(self):
        """As the next command finds the lab."""
        self.lab = LiveLab(self.lab.store, self.lab.store.load(), self.lab.progress)
        return self.lab

    def did(self, what):
        if self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                self.fuse = None
                raise KeyboardInterrupt
        if what:
            self.log.append(what)

    def wait_healthy(self, lab):
        assert takeover.pending(lab) is None
        assert all(self.runtime.states[node.name] == "running" for node in lab.spec.nodes)
        self.log.append("healthy")

    def quorum(self, views=None):
        spec = self.lab.spec
        first = (spec.brokers if spec.uses_zookeeper else spec.controllers)[0].name
        return QuorumStatus(first, first, frozenset(), frozenset())

    def views(self, topics):
        partitions = {
            key: PartitionView(ids[0], 0, tuple(ids), tuple(ids)) for key, ids in self.replicas.items()
        }
        return {1: View(1, 0, (), 1, partitions)}

    def reassign(self, topic, moves):
        self.did(f"reassign {topic}")
        self.replicas |= {(topic, number): ids for number, ids in moves.items()}

    @contextmanager
    def znodes(self):
        def forget():
            assert not any(name.startswith("controller") for name in self.runs), "the controllers go first"
            self.did("forget the migration")

        fields = {"/cluster/id": {"id": "from-zookeeper"}, "/migration": {"kraft_metadata_offset": 9}}
        yield SimpleNamespace(fields=fields.get, kraft_epoch=lambda: 1, forget_migration=forget)

    def feature_levels(self, admin, broker):
        new = {features.METADATA: 30, "eligible.leader.replicas.version": 1, "kraft.version": 1}
        old = self.runs[f"broker-{broker}"][0] == "3.9.2"
        return features.Levels({features.METADATA: 21} if old else new, dict(self.levels))

    def raise_to(self, admin, wanted, *, validate_only=False):
        if not validate_only:
            self.did(f"raise {', '.join(wanted)}")
            self.levels |= wanted

    def metadata_replicas(self, leader):
        running = [node for node in self.lab.spec.controllers if self.runtime.states[node.name] == "running"]
        return members.Replicas(set(self.voters), {(n.id, directory_bytes(n)) for n in running} - self.voters)

    def vote(self, how, voter):
        assert how == "remove" or voter[0] not in dict(self.voters), "DUPLICATE_VOTER"
        self.did(f"{how} voter {voter[0]}")
        self.voters ^= {voter}

    def steps(self):
        """The log so far, without the waits for health. It then starts anew."""
        log, self.log = self.log, []
        return [entry for entry in log if entry != "healthy"]

"""Listening to the lab's tap: recording what the user's clients do, and knowing what they have done so far."""

import time
from bisect import bisect_right, insort
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Literal, NamedTuple

from kafkalab.errors import LabError
from kafkalab.history import wire_events as wire
from kafkalab.proxy.tap.control import Controller
from kafkalab.spec.views import Key
from kafkalab.system.ids import Numbers
from kafkalab.system.view import ClusterView


class Activity(NamedTuple):
    """Something that one client of one instance does."""

    doing: Literal["writes", "reads", "belongs"]
    instance: int | None
    client: int
    topic: str = ""


class Traffic:
    """What the tap has seen so far. One thread tells it, and any may ask. With no tap it stays empty.

    So its collections are replaced, or only appended to.
    """

    def __init__(self) -> None:
        self.written: frozenset[str] = frozenset()
        self.read: frozenset[str] = frozenset()
        self.deleted: frozenset[str] = frozenset()
        self.groups: tuple[str, ...] = ()
        self.transactional_ids: tuple[str, ...] = ()
        self.committing: frozenset[str] = frozenset()
        self.wants_acks = self.commits_plainly = self.transactional = False
        self.count = 0
        # By partition, the lowest offset that they have fetched from, and the one up to which they have fetched.
        self.began: Mapping[Key, int] = {}
        self.fetched: Mapping[Key, int] = {}
        # The instance that was last given records of each partition.
        self.readers: Mapping[Key, int | None] = {}
        # By share group and partition: the lowest offset that it acquired, and the ranges that it acknowledged.
        self.sharing: Mapping[tuple[str, Key], tuple[int, list[tuple[int, int]]]] = {}
        # When each activity was seen, and the newest timestamp that each writer has sent.
        self.times: dict[Activity, list[float]] = {}
        self.stamped: dict[Activity, float] = {}
        self._instances: dict[int, int | None] = {}
        self._authors: dict[Key, list[tuple[int, int]]] = {}

    def note(self, event: wire.TapEvent) -> None:
        if getattr(event, "topic", "") in wire.KAFKAS_OWN:
            return
        match event:
            case wire.ClientSeen():
                self._instances[event.client] = event.instance
            case wire.Produced():
                self._wrote(event)
            case wire.Fetched():
                self.read |= {event.topic}
                key = (event.topic, event.partition)
                if event.first < self.began.get(key, inf):
                    self.began = {**self.began, key: event.first}
                self.fetched = {**self.fetched, key: event.end}
                if event.first < event.end:
                    reader = self._did("reads", event.client, event.t, event.topic).instance
                    self.readers = {**self.readers, key: reader}
            case wire.Shared():
                self._shared(event)
            case wire.Asked(about="group"):
                self._did("belongs", event.client, event.t)
            case wire.Joined() if event.group not in self.groups:
                self.groups += (event.group,)
            case wire.Transacting() if event.transactional_id not in self.transactional_ids:
                self.transactional_ids += (event.transactional_id,)
            case wire.Committed():
                self.read |= {event.topic}  # also where its fetches cannot be read
                self.committing |= {event.group}
                self.commits_plainly |= not event.transactional
            case wire.Deleted():
                self.deleted |= {event.topic}

    def forget(self, topic: str) -> None:
        """Its offsets have started over."""
        self.began, self.fetched = (
            {key: offset for key, offset in each.items() if key[0] != topic}
            for each in (self.began, self.fetched)
        )
        self.sharing = {place: each for place, each in self.sharing.items() if place[1][0] != topic}
        self._authors = {key: runs for key, runs in self._authors.items() if key[0] != topic}

    def author(self, key: Key, offset: int) -> int | None:
        """The instance that wrote this record, if the tap tells them apart."""
        runs = self._authors.get(key, [])
        index = bisect_right(runs, offset, key=lambda run: run[0])
        return runs[index - 1][1] if index else None

    def _shared(self, event: wire.Shared) -> None:
        place = (event.group, (event.topic, event.partition))
        first, done = self.sharing.get(place, (event.first, []))
        self.read |= {event.topic}
        self.sharing = {**self.sharing, place: (min(first, event.first), done)}
        if event.what == "acquired":
            self._did("reads", event.client, event.t, event.topic)
        elif done and done[-1][1] == event.first:
            done[-1] = (done[-1][0], event.end)
        else:
            done.append((event.first, event.end))

    def _wrote(self, sent: wire.Produced) -> None:
        self.wants_acks |= sent.acks != "0"
        self.transactional |= sent.transactional
        self.written |= {sent.topic}
        self.count += len(sent.digests)
        if sent.taken_for_written:
            activity = self._did("writes", sent.client, sent.t, sent.topic)
            self.stamped[activity] = sent.stamped or 0
            if activity.instance:
                runs = self._authors.setdefault((sent.topic, sent.partition), [])
                for offset, before in zip(sent.offsets, [None, *sent.offsets], strict=False):
                    if before != offset - 1:
                        insort(runs, (offset, activity.instance))

    def _did(
        self, doing: Literal["writes", "reads", "belongs"], client: int, t: float, topic: str = ""
    ) -> Activity:
        activity = Activity(doing, self._instances.get(client), client, topic)
        if activity in self.times:
            self.times[activity].append(t)
        else:
            self.times[activity] = [t]
        return activity


class Listening:
    """With the `token` of the program's processes, the tap tells its instances apart."""

    def __init__(
        self, view: ClusterView, controller: Controller, traffic: Traffic, numbers: Numbers, token: str | None
    ) -> None:
        self._view, self._controller, self._traffic, self._numbers = view, controller, traffic, numbers
        self._recording = True
        # A client that is already running may know the topics' ids, and not ask again.
        controller.listen(self._record, time.time() - view.now(), view.lab.admin.topic_ids(), token)

    def require_alive(self) -> None:
        if self._controller.dead:
            raise LabError(
                "the lab's tap stopped in mid-run, so your traffic cannot be judged", "restart the lab"
            )

    def members(self, ports: Sequence[int] | None) -> list[tuple[str, str]]:
        """The groups and member ids of the connections from these ports. None stands for all."""
        return [each for each in self._controller.members(ports) if each[0] in self._traffic.groups]

    def last_requests(self) -> dict[str, float]:
        return {} if self._controller.dead else self._controller.last_requests()

    def catch_up(self) -> None:
        self._controller.flush()

    def stop(self) -> None:
        self._controller.flush(final=True)
        self._recording = False
        time.sleep(0.5)  # a record sent with acks=0 may still be on its way

    def _record(self, event: wire.TapEvent) -> None:
        if self._recording:
            self._traffic.note(event)
            if isinstance(event, wire.Produced):
                event = replace(event, digests=list(map(self._numbers.of_digest, event.digests)))
            self._view.recorder.add(event)

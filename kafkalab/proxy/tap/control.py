"""Steering a tap from another process: the server beside the tap, and the controller that connects to it."""

import queue
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args
from uuid import UUID

from kafkalab.errors import KafkalabError, LabError
from kafkalab.proxy.tap.channel import Channel, numbers, short_address, socket_path
from kafkalab.proxy.tap.rules import Armed, Ending, Hit, Rule
from kafkalab.proxy.tap.tap import Tap

# A lab's start waits for its forwarder, so the events are imported only when they are needed.
if TYPE_CHECKING:
    from kafkalab.history.wire_events import TapEvent
    from kafkalab.proxy.tap.journal import Journal

_WINDOW = 0.1


class NoTap(LabError):
    """This lab cannot have a tap. The message gives the reason, as a clause."""


class ControlServer:
    """It serves on threads of its own from the moment that it is made."""

    def __init__(self, tap: Tap, folder: Path) -> None:
        self._tap, self._path = tap, socket_path(folder)
        # Not every system heeds a socket's own permissions, but all heed its folder's.
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        self._path.parent.chmod(0o700)
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        with short_address(self._path) as address:
            self._listener.bind(address)
        self._listener.listen()
        self._channels: set[Channel] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for channel in list(self._channels):
            channel.close()

    def _accept(self) -> None:
        while self._listener.fileno() != -1:
            try:
                channel = Channel(self._listener.accept()[0])
            except OSError:
                # Out of descriptors, or being closed.
                time.sleep(_WINDOW)
                continue
            self._channels.add(channel)
            threading.Thread(target=self._serve, args=(channel,), daemon=True).start()

    def _serve(self, channel: Channel) -> None:
        _Service(self._tap, channel).serve()
        self._channels.discard(channel)


class _Service:
    """One controller's rules and listening, which end with its connection."""

    def __init__(self, tap: Tap, channel: Channel) -> None:
        self._tap, self._channel = tap, channel
        self._rules: dict[str, Armed] = {}
        self._journal: Journal | None = None
        self._delivering, self._over = threading.Lock(), threading.Event()

    def serve(self) -> None:
        orders: dict[str, Callable[..., object]] = {
            "greet": lambda: None,
            "listen": self._listen,
            "flush": self._flush,
            "add": self._add,
            "end": self._end,
            "members": self._tap.members,
            "last_requests": lambda: self._journal.last_requests() if self._journal else {},
        }
        try:
            self._tap.attach()
        except Exception as error:
            # It imports its decoder only now, and kafkalab may have been upgraded or moved since the lab began.
            self._channel.send(error=[f"the lab's tap cannot start: {error}", "restart the lab"])
            self._channel.close()
            return
        try:
            for message in self._channel.messages():
                try:
                    self._channel.send(done=orders[message.pop("do")](**message))
                except KafkalabError as error:
                    self._channel.send(error=[error.message, *error.advice])
                except (AttributeError, KeyError, TypeError, ValueError):
                    self._channel.send(error=["the lab's tap did not understand an order", "restart the lab"])
        finally:
            self._over.set()
            if self._journal:
                self._tap.stop_listening()
            for armed in self._rules.values():
                self._tap.disarm(armed)
            self._tap.detach()
            self._channel.close()

    def _listen(self, origin: float, topics: dict[str, str], token: str | None) -> None:
        from kafkalab.processes import instance_at
        from kafkalab.proxy.tap.journal import Journal

        journal = Journal(origin, lambda port: instance_at(token, port) if token else None)
        self._tap.listen(journal, {UUID(topic_id): name for topic_id, name in topics.items()})
        self._journal = journal
        threading.Thread(target=self._keep_delivering, daemon=True).start()

    def _keep_delivering(self) -> None:
        while not self._over.wait(_WINDOW):
            self._deliver()

    def _deliver(self) -> None:
        with self._delivering:
            if self._journal and (events := self._journal.take()):
                self._channel.send(events=events)

    def _flush(self, final: bool) -> None:
        if self._journal:
            self._tap.settle(final=final)
            if final:
                self._journal.give_up_transactions()
            self._deliver()

    def _add(self, rule: dict[str, Any]) -> None:
        armed = Armed(Rule(**rule), lambda hit: self._channel.send(hit=hit))
        if self._rules.setdefault(armed.rule.id, armed) is not armed:
            raise LabError(f'there is already a rule "{armed.rule.id}"')
        self._tap.arm(armed)

    def _end(self, rule: str, ending: Ending) -> int:
        if rule not in self._rules:
            raise LabError(f'there is no rule "{rule}"')
        armed = self._rules.pop(rule)
        self._tap.disarm(armed, ending)
        return armed.hits


class Controller:
    """A connection to the tap of the lab in `folder`, which is active once this is made.

    Callbacks run on one thread of the controller's, and must not call its methods. `on_death` is called when
    the connection ends other than by `close`. From then on `dead` is true, and methods raise LabError.
    """

    def __init__(
        self,
        folder: Path,
        on_hit: Callable[[Hit], object] = lambda hit: None,
        on_death: Callable[[], object] = lambda: None,
        timeout: float = 60,
    ) -> None:
        self.dead = self._closing = False
        self._on_hit, self._on_death, self._timeout = on_hit, on_death, timeout
        self._on_event: Callable[[TapEvent], object] = lambda event: None
        self._replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._calling = threading.Lock()
        connection = socket.socket(socket.AF_UNIX)
        try:
            with short_address(socket_path(folder)) as address:
                connection.connect(address)
        except OSError as error:
            connection.close()
            raise LabError(f"cannot reach the lab's tap: {error.strerror}", "restart the lab") from None
        self._connection, self._channel = connection, Channel(connection)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self._call("greet")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def listen(
        self,
        on_event: Callable[["TapEvent"], object],
        origin: float,
        topics: Mapping[UUID, str] | None = None,
        token: str | None = None,
    ) -> None:
        """`origin` is the Unix time of t=0, and `topics` names known topic ids.

        With the `token` that a program's processes carry, each client is put down to its instance.
        """
        self._on_event = on_event
        names = {str(topic_id): name for topic_id, name in (topics or {}).items()}
        self._call("listen", origin=origin, topics=names, token=token)

    def flush(self, final: bool = False) -> None:
        """Return once all events so far were given out. `final` counts waiting writes as unanswered."""
        self._call("flush", final=final)

    def add(self, rule: Rule) -> None:
        self._call("add", rule=rule)

    def release(self, rule: str) -> int:
        """End a rule and deliver what it holds. Gives the number of its hits."""
        return int(self._call("end", rule=rule, ending="release"))

    def end(self, rule: str) -> int:
        """End a rule: what waits goes on, and what is held is never delivered. Gives the number of its hits."""
        return int(self._call("end", rule=rule, ending="end"))

    def discard(self, rule: str) -> int:
        """End a rule, and close the connections that wait for it with nothing more delivered."""
        return int(self._call("end", rule=rule, ending="discard"))

    def members(self, ports: Sequence[int] | None) -> list[tuple[str, str]]:
        """Each group and member id that the connections from these ports use. None stands for all."""
        return [(group, member) for group, member in self._call("members", ports=ports)]

    def last_requests(self) -> dict[str, float]:
        """The second at which each kind of request last came from the users' clients."""
        return dict(self._call("last_requests"))

    def close(self) -> None:
        self._closing = True
        # The tap hangs up once it has ended our rules, so that the next controller finds them gone.
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)
        self._reader.join(timeout=5)
        self._channel.close()

    def _call(self, order: str, **arguments: Any) -> Any:
        with self._calling:
            reply = {}
            if not self.dead:
                self._channel.send(do=order, **arguments)
                try:
                    reply = self._replies.get(timeout=self._timeout)
                except BaseException as interruption:
                    # Its late reply would be taken for the next order's.
                    self.dead = True
                    self._channel.close()
                    if not isinstance(interruption, queue.Empty):
                        raise
        if "done" not in reply:
            raise LabError(*reply.get("error", ["the lab's tap has stopped answering", "restart the lab"]))
        return reply["done"]

    def _read(self) -> None:
        from kafkalab.history.wire_events import TapEvent

        kinds = {event.__dataclass_fields__["kind"].default: event for event in get_args(TapEvent)}
        try:
            for message in self._channel.messages():
                if "events" in message:
                    for event in message["events"]:
                        arrays = {key: numbers(event[key]) for key in ("digests", "offsets") if key in event}
                        self._on_event(kinds[event["kind"]](**event | arrays))
                elif "hit" in message:
                    self._on_hit(Hit(**message["hit"]))
                else:
                    self._replies.put(message)
        finally:
            self.dead = True
            self._replies.put({})
            self._channel.close()
            if not self._closing:
                self._on_death()

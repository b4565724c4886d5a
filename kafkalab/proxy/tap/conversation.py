"""One client's connection to one broker, as the forwarder drives it."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from kafkalab.proxy.tap.frames import Framer, read_header
from kafkalab.proxy.tap.refusals import refusal
from kafkalab.proxy.tap.rules import LAB_CLIENT, Action, Armed
from kafkalab.proxy.tap.transactions import of_another_producer, transactional_id
from kafkalab.proxy.tap.witness import Exchange, Witness, accepts, decode_request

if TYPE_CHECKING:
    from kafkalab.proxy.tap.tap import Tap

Send = Callable[[bytes], object]
Close = Callable[[], object]


class Conversation:
    """One thread calls `from_client` and at last `client_closed`, and another does the same for the broker.

    The conversation decides when a side is closed, since a held request's broker side outlives its client.
    A sender writes all or raises OSError. A closer may be called twice, and must end that side's reading.
    """

    def __init__(
        self,
        tap: "Tap",
        broker: int,
        to_broker: Send,
        to_client: Send,
        close_client: Close,
        close_broker: Close,
        port: int,
    ) -> None:
        self._tap, self._witness, self.port = tap, Witness(tap, broker, port), port
        self._to_broker, self._to_client = to_broker, to_client
        self._close_client, self._close_broker = close_client, close_broker
        self._requests, self._answers = Framer(), Framer()
        self._client_gone = self._broker_gone = self._muted = self._labs_own = self._discarding = False
        self.sends_unanswered = False  # it has written with acks=0
        self._bare_tokens = False  # after version 0 of SaslHandshake, a login is sent outside of requests
        self._pending: deque[Exchange] = deque()
        self._held: Exchange | None = None
        self._in_hand: Exchange | None = None
        # The first is never kept over anything that can block. The second keeps answers in order.
        self._lock, self._answering = threading.Lock(), threading.Lock()

    @property
    def in_mid_request(self) -> bool:
        return self._requests.unfinished

    @property
    def members(self) -> Mapping[str, str]:
        """The client's member id in each group that it has named here."""
        return self._witness.members

    def from_client(self, data: bytes, deliver: bool = True) -> None:
        """It blocks while a rule keeps a request back. `deliver=False` mutes the tap's own refusals."""
        self._muted = not deliver
        for piece in self._requests.feed(data):
            if self._discarding:
                return
            if not self._requests.blind:
                self._request(piece)
                continue
            if not self._labs_own:
                self._witness.blind()
            self._forward(piece)

    def from_broker(self, data: bytes, deliver: bool = True) -> None:
        self._muted = not deliver
        with self._answering:
            for piece in self._answers.feed(data):
                if not self._answers.blind:
                    self._answer(piece)
                    self._send_refusals()
                    continue
                if not self._labs_own:
                    self._witness.blind()
                self._deliver(piece)

    def client_closed(self) -> None:
        self._forward(self._requests.rest())
        self.hang_up()
        if self._held is None:
            self._close_broker()

    def broker_closed(self) -> None:
        with self._answering:
            self._deliver(self._answers.rest())
        with self._lock:
            self._broker_gone = True
            released = any(exchange.held_by for exchange in self._pending)
        self.hang_up()
        if released:
            self._end_hold(answered=False)
        self._close_broker()

    def hang_up(self) -> None:
        """Close the client's side. Bytes that still come are noted, and neither passed on nor hit by a rule."""
        with self._lock:
            self._client_gone = True
        self._abandon()
        self._close_client()

    def settle(self, *, final: bool) -> None:
        """Let an answer that is being written be noted. When `final`, give up on the others."""
        # The client may have stopped reading.
        if self._answering.acquire(timeout=1):
            self._answering.release()
        if final:
            self._abandon(self._in_hand)

    def _request(self, frame: bytes) -> None:
        header = read_header(frame)
        if header:
            self._bare_tokens = (header.name, header.version) == ("SaslHandshake", 0)
        elif not self._bare_tokens:
            self._witness.unread("bytes that are not Kafka's protocol")
        if header and header.client_id == LAB_CLIENT and not self._pending:
            self._labs_own = self._requests.blind = self._answers.blind = True
        if header is None or self._labs_own:
            self._forward(frame)
            return
        exchange = self._witness.asked(header, frame)
        self.sends_unanswered |= not exchange.expects_answer
        if self._tap.rules and not self._client_gone and not self._answers.blind:
            if armed := self._claim("hold", exchange):
                self._hold(armed, exchange, frame)
                return
            if self._refuse(exchange, frame):
                return
        waits_for = None if self._client_gone else self._claim("at", exchange)
        awaited = self._expect(exchange)
        if waits_for:
            self._witness.hit(waits_for)
        if (waits_for := waits_for or self._halted_by(exchange)) and waits_for.wait() == "discard":
            self._discarding = True
            self.hang_up()
            return
        self._forward(frame)
        if not awaited:
            self._witness.abandoned(exchange)

    def _expect(self, exchange: Exchange) -> bool:
        with self._lock:
            if awaited := exchange.expects_answer and not (self._client_gone or self._answers.blind):
                self._pending.append(exchange)
            return awaited

    def _claim(self, action: Action, exchange: Exchange) -> Armed | None:
        return next((armed for armed in self._rules(action, exchange) if armed.claim()), None)

    def _rules(self, action: Action, exchange: Exchange) -> list[Armed]:
        holds = self._tap.rules.get(("hold", "EndTxn", exchange.whose))
        if (
            holds
            and action in ("await", "at", "at_answer")
            and of_another_producer(exchange.header.name, exchange.request, holds)
        ):
            return []
        named = self._tap.rules.get((action, exchange.header.name, exchange.whose), ())
        return [armed for armed in named if armed.covers(exchange.whose, self.port)]

    def _halted_by(self, exchange: Exchange) -> Armed | None:
        halting = (armed for rules in self._tap.rules.values() for armed in rules if armed.rule.halts)
        return next((each for each in halting if each.hits and each.covers(exchange.whose, self.port)), None)

    def _refuse(self, exchange: Exchange, frame: bytes) -> bool:
        for armed in self._rules("refuse", exchange):
            if not (armed.live and exchange.expects_answer and (error := armed.rule.error)):
                continue
            answer = None
            # A request that cannot be decoded goes to the broker.
            with suppress(Exception):
                request = decode_request(exchange.header, frame)
                answer = refusal(exchange.header, request, error, self._tap.cluster)
            if answer and armed.claim():
                exchange.refusal = (answer, error)
                self._witness.abandoned(exchange, error)
                self._expect(exchange)
                self._witness.hit(armed, error)
                with self._answering:
                    self._send_refusals()
                return True
        return False

    def _send_refusals(self) -> None:
        while True:
            with self._lock:
                if not (self._pending and (own := self._pending[0].refusal)):
                    return
                self._pending.popleft()
            self._deliver(own[0])

    def _hold(self, armed: Armed, exchange: Exchange, frame: bytes) -> None:
        exchange.held_by, self._held = armed, exchange
        armed.ends = transactional_id(exchange.request)
        self.hang_up()
        self._witness.abandoned(exchange)
        self._witness.hit(armed)
        if armed.wait() != "release":
            self._held = None
            self._close_broker()
            return
        with self._lock:
            if awaited := exchange.expects_answer and not self._broker_gone:
                self._pending.append(exchange)
        with suppress(OSError):
            self._to_broker(frame)
        if not awaited:
            self._end_hold(answered=False)

    def _end_hold(self, *, answered: bool, error: str | None = None) -> None:
        held, self._held = self._held, None
        if held and held.held_by:
            self._witness.hit(held.held_by, error, "answered" if answered else "unanswered")
        self._close_broker()

    def _answer(self, frame: bytes) -> None:
        exchange = self._in_hand = self._match(int.from_bytes(frame[4:8], signed=True))
        if exchange is None:
            self._deliver(frame)
            return
        dropping = None if self._muted or self._client_gone else self._claim("drop_answer", exchange)
        self._witness.learn(exchange, frame)
        delivered = not (dropping or self._withheld(exchange, frame)) and self._deliver(frame)
        error = self._witness.answered(exchange, frame, delivered)
        self._in_hand = None
        if dropping:
            self.hang_up()
            self._witness.hit(dropping, error)
        elif exchange.held_by:
            self._end_hold(answered=True, error=error)
        elif delivered:
            for armed in self._rules("await", exchange):
                if armed.claim():
                    self._witness.hit(armed, error)

    def _withheld(self, exchange: Exchange, frame: bytes) -> bool:
        """An answer that says yes may wait for a step. Whether that step has killed its client."""
        if self._client_gone or not self._rules("at_answer", exchange) or not accepts(exchange, frame):
            return False
        if not (armed := self._claim("at_answer", exchange)):
            return False
        self._witness.hit(armed)
        return armed.wait() == "discard"

    def _match(self, correlation: int) -> Exchange | None:
        """A broker answers in order, so the requests before this one will get no answer."""
        with self._lock:
            places = (i for i, each in enumerate(self._pending) if each.header.correlation == correlation)
            if (place := next(places, None)) is None:
                return None
            *skipped, exchange = [self._pending.popleft() for _ in range(place + 1)]
        for each in skipped:
            if each.refusal:
                self._deliver(each.refusal[0])
            self._witness.abandoned(each)
        return exchange

    def _forward(self, data: bytes) -> None:
        if data and not self._client_gone:
            # The other thread learns of a broken connection too, after the answers that are still to come.
            with suppress(OSError):
                self._to_broker(data)

    def _deliver(self, data: bytes) -> bool:
        if not data or self._muted or self._client_gone:
            return False
        try:
            self._to_client(data)
        except OSError:
            self.hang_up()
            return False
        return True

    def _abandon(self, also: Exchange | None = None) -> None:
        with self._lock:
            waiting = [also, *self._pending]
        for exchange in filter(None, waiting):
            self._witness.abandoned(exchange)

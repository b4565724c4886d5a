"""What one connection's requests and answers mean, as events."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from kafkalab.history.wire_events import Acks, Isolation, Outcome
from kafkalab.proxy.tap.batches import batches
from kafkalab.proxy.tap.compression import Unreadable
from kafkalab.proxy.tap.frames import Header
from kafkalab.proxy.tap.journal import Attempt, Identity, Journal
from kafkalab.proxy.tap.messages import answer_layout, request_layout
from kafkalab.proxy.tap.rules import WORKLOAD_CLIENT, Armed, Hit, Whose
from kafkalab.proxy.tap.transactions import OF_TRANSACTIONS, transactional_id
from kafkalab.spec.error_names import ERRORS, error_name

if TYPE_CHECKING:
    from kafkalab.proxy.tap.tap import Tap

_COMMITS = {"OffsetCommit", "TxnOffsetCommit"}
_OF_MEMBERS = {"JoinGroup", "SyncGroup", "Heartbeat", "ConsumerGroupHeartbeat", "StreamsGroupHeartbeat"}
_OF_GROUPS = {"OffsetFetch", *_OF_MEMBERS, *_COMMITS}
_STAYING = {*_OF_MEMBERS, "ShareGroupHeartbeat"}
_OF_SHARE_GROUPS = {"ShareFetch", "ShareAcknowledge"}
# What a verdict rests on, so that it is reported when it cannot be read.
_EVIDENCE = {"Produce", "Fetch", *_COMMITS, *_OF_SHARE_GROUPS}
_READ = {"ApiVersions", *_OF_GROUPS, *_EVIDENCE, *OF_TRANSACTIONS}
# Java's client names its software only after these, and would be counted as two clients.
_LOGIN = {"SaslHandshake", "SaslAuthenticate"}
_ACKS: dict[int, Acks] = {0: "0", 1: "1"}
# The broker has the batch already, and no longer knows where. Clients take it as success.
_STORED_BEFORE = ERRORS["DUPLICATE_SEQUENCE_NUMBER"]
_ANSWER_BODY = 8
# A share consumer is done with a record that it accepts, rejects or finds absent. It may also release or renew one.
_DONE_WITH = (0, 1, 3)

Place = tuple[str | UUID, int]


@dataclass(slots=True)
class Exchange:
    """A request on its way to an answer. `refusal` is the tap's own, with its error."""

    header: Header
    request: Any = None
    refusal: tuple[bytes, str] | None = None
    held_by: Armed | None = None
    # Taken by whichever thread first learns how a Produce ended.
    outcome: threading.Lock = field(default_factory=threading.Lock)
    # How many transactions its producer had ended when it asked.
    ended_before: int = 0
    # Its place in the order of sending, and the number of the transaction that it writes in or ends.
    turn: int = 0
    transaction: int | None = None

    @property
    def whose(self) -> Whose:
        return "lab" if self.header.client_id == WORKLOAD_CLIENT else "users"

    @property
    def expects_answer(self) -> bool:
        return self.header.name != "Produce" or self.request is None or bool(self.request.acks != 0)


def decode_request(header: Header, frame: bytes) -> Any:
    """None if it cannot be decoded."""
    try:
        shape = request_layout(header)
        return shape and shape.decode(frame, header.end)
    except Exception:
        return None


def accepts(exchange: Exchange, frame: bytes) -> bool:
    """Whether the broker's answer holds no error."""
    try:
        shape = answer_layout(exchange.header)
        return not (shape and list(shape.errors(shape.decode(frame, _ANSWER_BODY))))
    except Exception:
        return False


class Witness:
    """No method raises, whatever the bytes."""

    def __init__(self, tap: "Tap", broker: int, port: int) -> None:
        self._tap, self._broker, self._port = tap, broker, port
        self._who: Identity | None = None
        self._numbered: tuple[Journal, int] | None = None
        self._told_blind: Journal | None = None
        # A fetch session's later requests name only the partitions whose offset has changed.
        self._positions: dict[Place, int] = {}
        # Replaced and never changed, so that another thread may read it.
        self.members: Mapping[str, str] = {}

    def asked(self, header: Header, frame: bytes) -> Exchange:
        exchange = Exchange(header, decode_request(header, frame) if header.name in _READ else None)
        if self._who is None or self._who.client_id != header.client_id:
            self._who, self._numbered = Identity(header.client_id), None
        if header.name in _LOGIN:
            return exchange
        if header.name != "ApiVersions":
            self._note(self._request, exchange)
        elif (hello := exchange.request) is not None and hello.client_software_name:
            self._who = Identity(header.client_id, hello.client_software_name, hello.client_software_version)
            self._numbered = None
        return exchange

    def learn(self, exchange: Exchange, frame: bytes) -> None:
        """Topic ids must be known before the client has them, as it may use them at once elsewhere."""
        if exchange.header.name == "Metadata":
            with suppress(Exception):
                if shape := answer_layout(exchange.header):
                    self._tap.learn(shape.decode(frame, _ANSWER_BODY))

    def answered(self, exchange: Exchange, frame: bytes, delivered: bool) -> str | None:
        """Note the broker's answer, and give its first error."""
        name = exchange.header.name
        try:
            # An error in ApiVersions is only a step in agreeing on a version.
            shape = None if name == "ApiVersions" else answer_layout(exchange.header)
            if shape is None:
                return None
            answer = shape.decode(frame, _ANSWER_BODY)
            errors = [error_name(code) for code in shape.errors(answer)]
        except Exception:
            if name in _EVIDENCE:
                self.unread(f"a damaged answer to {name}")
            self.abandoned(exchange)
            return None
        if errors or name not in _LOGIN:
            self._note(self._answer, exchange, answer, errors, delivered)
        return errors[0] if errors else None

    def abandoned(self, exchange: Exchange, error: str | None = None) -> None:
        """No answer of the broker's will reach the client. `error` is that of the tap's refusal."""
        if exchange.header.name == "Produce" and exchange.request is not None:
            outcome = "failed" if error else "unanswered" if exchange.expects_answer else "sent"
            self._note(self._produce, exchange, outcome, error, None)

    def unread(self, what: str) -> None:
        if (journal := self._tap.journal) and self._who is None:
            journal.undecoded(None, what)
        elif journal and (client := self._client(journal)) is not None:
            journal.undecoded(client, what)

    def blind(self) -> None:
        if self._told_blind is not self._tap.journal:
            self._told_blind = self._tap.journal
            self.unread("TLS, a frame over 100 MiB, or other bytes that are not Kafka's protocol")

    def hit(
        self, armed: Armed, error: str | None = None, stage: Literal["hit", "answered", "unanswered"] = "hit"
    ) -> None:
        assert self._who
        client = self._client(journal) if (journal := self._tap.journal) else None
        armed.report(Hit(armed.rule.id, client, self._who.client_id, self._broker, stage, error))

    def _client(self, journal: Journal) -> int | None:
        if self._who is None or self._who.client_id == WORKLOAD_CLIENT:
            return None
        numbered = self._numbered
        if not numbered or numbered[0] is not journal:
            numbered = self._numbered = (journal, journal.client(self._who, journal.instance_at(self._port)))
        return numbered[1]

    def _note(self, what: Callable[..., None], exchange: Exchange, *more: Any) -> None:
        if (journal := self._tap.journal) and (client := self._client(journal)) is not None:
            try:
                what(journal, client, exchange, *more)
            except Exception:
                if exchange.header.name in _EVIDENCE:
                    journal.undecoded(client, f"a damaged {exchange.header.name}")

    def _request(self, journal: Journal, client: int, exchange: Exchange) -> None:
        header, request = exchange.header, exchange.request
        journal.asked(header.name)
        exchange.turn = next(journal.turns)
        if header.name == "Metadata" or header.name in _STAYING:
            journal.asked_about(client, self._broker, "group" if header.name in _STAYING else "metadata")
        if request is None:
            if header.name in _EVIDENCE:
                journal.undecoded(client, f"{header.name} v{header.version}")
        elif header.name in _OF_SHARE_GROUPS:
            self._acknowledge(journal, client, request)
        elif header.name in _OF_GROUPS:
            for part in getattr(request, "groups", None) or [request]:
                if part.group_id:
                    asked = (part.topics or ()) if header.name == "OffsetFetch" else ()
                    names = (each.name or self._tap.topics.get(each.topic_id, "") for each in asked)
                    journal.joined(client, part.group_id, tuple(filter(None, names)))
            if header.name in _OF_MEMBERS and request.member_id:
                self.members = {**self.members, request.group_id: request.member_id}
        if producer := transactional_id(request):
            timeout = request.transaction_timeout_ms / 1000 if header.name == "InitProducerId" else None
            journal.transacting(client, producer, timeout)
            exchange.ended_before = journal.transactions.ended(producer)
        if request is not None and header.name == "EndTxn":
            exchange.transaction = journal.asked_to_end(_producer(request), request.committed)
        elif request is not None and header.name == "Produce":
            with suppress(Unreadable, StopIteration):  # `_produce` tells of that
                first = next(batches(request.topic_data[0].partition_data[0].records or b""))
                if first.transactional:
                    exchange.transaction = journal.in_transaction(client, _producer(first))

    def _answer(
        self,
        journal: Journal,
        client: int,
        exchange: Exchange,
        answer: Any,
        errors: list[str],
        delivered: bool,
    ) -> None:
        name = exchange.header.name
        for error in errors:
            journal.refused(client, name, error)
        for topic in answer.responses if name == "DeleteTopics" else ():
            if not topic.error_code:
                journal.deleted(client, self._name((topic.name or topic.topic_id, 0)))
        if exchange.request is None:
            return
        if name == "EndTxn" and delivered and not errors:
            journal.told_the_end(
                _producer(exchange.request), exchange.transaction, exchange.request.committed
            )
        if producer := transactional_id(exchange.request):
            if name == "EndTxn" and exchange.held_by:
                inside = journal.transactions.later_is_open(producer, exchange.ended_before)
                journal.late_end(client, producer, inside, next(iter(errors), None))
            if not errors:
                journal.transactions.accepted(producer, name)
        if name == "Produce":
            parts = {
                (topic.topic_id or topic.name, part.index): part
                for topic in answer.responses or ()
                for part in topic.partition_responses or ()
            }
            self._produce(journal, client, exchange, "unanswered", None, parts if delivered else None)
        elif name == "Fetch" and delivered:
            self._fetch(journal, client, exchange.request, answer)
        elif name == "ShareFetch" and delivered:
            for place, part in _partitions(answer.responses):
                for batch in part.acquired_records:
                    where = (exchange.request.group_id, self._name(place), place[1])
                    journal.shared(client, *where, batch.first_offset, batch.last_offset + 1, "acquired")
        elif name in _COMMITS:
            # The group's offset has moved, whether or not the client hears of it.
            self._commit(journal, client, exchange, answer)

    def _produce(
        self,
        journal: Journal,
        client: int,
        exchange: Exchange,
        otherwise: Outcome,
        refusal: str | None,
        answers: dict[Place, Any] | None,
    ) -> None:
        if not exchange.outcome.acquire(blocking=False):
            return
        acks = _ACKS.get(exchange.request.acks, "all")
        for topic in exchange.request.topic_data:
            for part in topic.partition_data:
                place = (topic.topic_id or topic.name, part.index)
                outcome, error, offset = otherwise, refusal, -1
                if answers and (answer := answers.get(place)) is not None:
                    if answer.error_code in (0, _STORED_BEFORE):
                        outcome, offset = "acknowledged", -1 if answer.error_code else answer.base_offset
                    else:
                        outcome, error = "failed", error_name(answer.error_code)
                try:
                    where = (client, self._broker, self._name(place), part.index)
                    turn = exchange.turn
                    for batch in batches(part.records or b""):
                        attempt = Attempt(*where, acks, batch.idempotent, batch.transactional, outcome)
                        journal.produced(attempt, batch, offset, error, turn, exchange.transaction)
                        offset, turn = offset + batch.count if offset >= 0 else offset, turn + batch.count
                except Unreadable as problem:
                    journal.undecoded(client, f"Produce with {problem}")

    def _fetch(self, journal: Journal, client: int, request: Any, answer: Any) -> None:
        for topic in request.topics:
            for part in topic.partitions:
                self._positions[topic.topic_id or topic.topic, part.partition] = part.fetch_offset
        isolation: Isolation = "read_committed" if request.isolation_level else "read_uncommitted"
        for place, part in _partitions(answer.responses, "topic"):
            if part.error_code:
                continue
            try:
                where, first = (client, self._name(place), place[1]), None
                for epoch, run in groupby(batches(part.records or b""), key=lambda batch: batch.leader_epoch):
                    # Offsets between two batches of one answer hold no record.
                    whole = list(run)
                    first, end = whole[0].base_offset if first is None else first, whole[-1].last_offset + 1
                    journal.fetched(where, first, end, isolation, epoch)
                    first = end
                if first is None and place in self._positions:
                    journal.fetched(where, self._positions[place], self._positions[place], isolation, None)
            except Unreadable as problem:
                journal.undecoded(client, f"Fetch with {problem}")

    def _acknowledge(self, journal: Journal, client: int, request: Any) -> None:
        """Its word counts once it is sent. If Kafka does not get it, the records only come again."""
        for place, part in _partitions(request.topics):
            for batch in part.acknowledgement_batches:
                # One type stands for the whole batch. Otherwise each offset has its own.
                types, first = batch.acknowledge_types, batch.first_offset
                width = batch.last_offset + 1 - first if len(types) == 1 else 1
                for done, run in groupby(kind in _DONE_WITH for kind in types):
                    end = first + width * len(list(run))
                    if done:
                        where = (request.group_id, self._name(place), place[1])
                        journal.shared(client, *where, first, end, "acknowledged")
                    first = end

    def _commit(self, journal: Journal, client: int, exchange: Exchange, answer: Any) -> None:
        request, transactional = exchange.request, exchange.header.name == "TxnOffsetCommit"
        accepted = {place for place, part in _partitions(answer.topics) if not part.error_code}
        for place, part in _partitions(request.topics):
            try:
                if place in accepted:
                    where = (request.group_id, self._name(place), place[1])
                    journal.committed(client, *where, part.committed_offset, transactional)
            except Unreadable as problem:
                journal.undecoded(client, f"{exchange.header.name} with {problem}")

    def _name(self, place: Place) -> str:
        name = place[0] if isinstance(place[0], str) else self._tap.topics.get(place[0])
        if not name:
            raise Unreadable("an unknown topic id")
        return name


def _producer(of: Any) -> tuple[int, int]:
    return of.producer_id, of.producer_epoch


def _partitions(topics: list[Any] | None, name: str = "name") -> Iterator[tuple[Place, Any]]:
    for topic in topics or ():
        for part in topic.partitions:
            yield (topic.topic_id or getattr(topic, name), part.partition_index), part

"""What all tapped connections share: the rules, the listener's journal, and the names of topic ids."""

import threading
import weakref
from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any
from uuid import UUID

from kafkalab.errors import LabError
from kafkalab.proxy.tap.rules import Action, Armed, Ending, Whose

if TYPE_CHECKING:
    from kafkalab.proxy.tap.conversation import Close, Conversation, Send
    from kafkalab.proxy.tap.journal import Journal


class Tap:
    """`on_active` is called once `active` has become true, and before the controller's first answer."""

    def __init__(self, on_active: Callable[[], object] = lambda: None) -> None:
        self.journal: Journal | None = None
        # Replaced and never changed, so that connections read it without a lock.
        self.rules: Mapping[tuple[Action, str, Whose], list[Armed]] = {}
        self.topics: dict[UUID, str] = {}
        self.cluster: Mapping[str, Any] = {}
        self._on_active, self._controllers = on_active, 0
        self._conversations: weakref.WeakSet[Conversation] = weakref.WeakSet()
        self._lock, self._attaching = threading.Lock(), threading.Lock()

    @property
    def active(self) -> bool:
        return self._controllers > 0

    def open(
        self,
        broker_id: int,
        send_to_broker: "Send",
        send_to_client: "Send",
        close_client: "Close",
        close_broker: "Close",
        port: int = 0,
    ) -> "Conversation":
        """`port` is the one that the client's connection comes from."""
        from kafkalab.proxy.tap.conversation import Conversation

        conversation = Conversation(
            self, broker_id, send_to_broker, send_to_client, close_client, close_broker, port
        )
        with self._lock:
            self._conversations.add(conversation)
        return conversation

    def attach(self) -> None:
        # kafka-python is slow to import. A lab that is never tapped does not pay for it, nor does a client.
        import_module("kafkalab.proxy.tap.conversation")
        with self._attaching:
            self._controllers += 1
            if self._controllers == 1:
                self._on_active()

    def detach(self) -> None:
        with self._attaching:
            self._controllers -= 1

    def listen(self, journal: "Journal", topics: Mapping[UUID, str]) -> None:
        with self._lock:
            if self.journal:
                raise LabError("another run is listening to this lab's clients", "wait for it to end")
            self.topics.update(topics)
            self.journal = journal

    def stop_listening(self) -> None:
        journal, self.journal = self.journal, None
        if journal:
            journal.close()

    def settle(self, *, final: bool) -> None:
        with self._lock:
            conversations = list(self._conversations)
        for conversation in conversations:
            conversation.settle(final=final)

    def members(self, ports: Collection[int] | None) -> list[tuple[str, str]]:
        """The groups and member ids that these connections have used, or else all of the users'."""
        with self._lock:
            talking = [each for each in self._conversations if ports is None or each.port in ports]
        return sorted({member for conversation in talking for member in conversation.members.items()})

    def arm(self, armed: Armed) -> None:
        key = (armed.rule.action, armed.rule.request, armed.rule.whose)
        with self._lock:
            self.rules = {**self.rules, key: [*self.rules.get(key, ()), armed]}

    def disarm(self, armed: Armed, ending: Ending = "end") -> None:
        armed.end(ending)
        with self._lock:
            left = {key: [each for each in rules if each is not armed] for key, rules in self.rules.items()}
            self.rules = {key: rules for key, rules in left.items() if rules}

    def learn(self, metadata: Any) -> None:
        self.topics.update(
            {each.topic_id: each.name for each in metadata.topics if each.topic_id and each.name}
        )
        self.cluster = {
            "brokers": [broker.to_dict() for broker in metadata.brokers],
            "cluster_id": metadata.cluster_id,
            "controller_id": metadata.controller_id,
        }

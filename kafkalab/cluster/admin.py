"""Changing topics, and reading settings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from kafka.protocol import admin as api
from kafka.protocol.metadata import MetadataRequest

from kafkalab.cluster import viewing
from kafkalab.cluster.wire import Connection, NoAnswer, check
from kafkalab.errors import KafkalabError
from kafkalab.spec.cluster import MIN_ISR
from kafkalab.spec.ports import Address
from kafkalab.spec.views import Key

TOPIC, BROKER = 2, 4  # resource types
SET_ON_TOPIC = 1  # a setting's source
# Seconds that one broker gets before the next is tried.
_BRIEF = 2.0


class Admin:
    """`brokers` gives the brokers worth asking at this moment."""

    def __init__(
        self, brokers: Callable[[], Mapping[int, Address]], *, zookeeper: bool, timeout: float = 20
    ) -> None:
        self._brokers, self._zookeeper, self._timeout = brokers, zookeeper, timeout
        self._timeout_ms = int(timeout * 800)

    def create_topic(
        self,
        name: str,
        partitions: int | None = None,
        replication_factor: int | None = None,
        config: Mapping[str, str] | None = None,
        assignment: Sequence[Sequence[int]] = (),
        *,
        validate_only: bool = False,
    ) -> None:
        """None leaves a number to the cluster's defaults. `assignment` lists each partition's replicas."""
        topic = api.CreateTopicsRequest.CreatableTopic
        wanted = topic(
            name=name,
            num_partitions=-1 if assignment or partitions is None else partitions,
            replication_factor=-1 if assignment or replication_factor is None else replication_factor,
            assignments=[topic.CreatableReplicaAssignment(n, list(ids)) for n, ids in enumerate(assignment)],
            configs=[topic.CreatableTopicConfig(key, value) for key, value in (config or {}).items()],
        )
        check(self._control(api.CreateTopicsRequest, topics=[wanted], validate_only=validate_only).topics[0])

    def delete_topics(self, names: Sequence[str], *harmless: str) -> None:
        for result in self._control(api.DeleteTopicsRequest, topic_names=list(names)).responses:
            check(result, *harmless)

    def add_partitions(self, name: str, total: int) -> None:
        wanted = api.CreatePartitionsRequest.CreatePartitionsTopic(name=name, count=total, assignments=None)
        check(self._control(api.CreatePartitionsRequest, topics=[wanted]).results[0])

    def configure(self, topic: str | None, config: Mapping[str, str | None]) -> None:
        """With no topic, the defaults of all brokers. A value of None puts a setting back to its default."""
        resource = api.IncrementalAlterConfigsRequest.AlterConfigsResource
        changes = [resource.AlterableConfig(key, int(value is None), value) for key, value in config.items()]
        wanted = resource(
            resource_type=TOPIC if topic else BROKER, resource_name=topic or "", configs=changes
        )
        check(self.ask(api.IncrementalAlterConfigsRequest, resources=[wanted]).responses[0])

    def elect(self, keys: Iterable[Key], *, unclean: bool) -> None:
        request = api.ElectLeadersRequest
        wanted = [
            request.TopicPartitions(topic, numbers) for topic, numbers in viewing.by_topic(keys).items()
        ]
        answer = self._control(request, election_type=int(unclean), topic_partitions=wanted)
        check(answer)
        for topic in answer.replica_election_results:
            for result in topic.partition_result:
                check(result, "ELECTION_NOT_NEEDED")

    def reassign(self, topic: str, replicas: Mapping[int, Sequence[int]]) -> None:
        kind = api.AlterPartitionReassignmentsRequest.ReassignableTopic
        moves = [kind.ReassignablePartition(number, list(ids)) for number, ids in replicas.items()]
        answer = self._control(api.AlterPartitionReassignmentsRequest, topics=[kind(topic, moves)])
        check(answer)
        for result in answer.responses[0].partitions:
            check(result)

    def reassigning(self) -> list[Key]:
        """The partitions whose replicas are moving."""
        check(answer := self._control(api.ListPartitionReassignmentsRequest, topics=None))
        return [(topic.name, p.partition_index) for topic in answer.topics for p in topic.partitions]

    def cluster_settings(self, broker: int | None = None) -> dict[str, str]:
        """The defaults that were set for all brokers while they ran, as one broker knows them."""
        return _settings(self.ask(api.DescribeConfigsRequest, broker, resources=_about(BROKER, "")))

    def failed_directories(self, broker: int) -> int:
        answer = self.ask(api.DescribeLogDirsRequest, broker, topics=[])
        return sum(bool(folder.error_code) for folder in answer.results)

    def topic_settings(self, topic: str, broker: int | None = None) -> dict[str, str]:
        return _settings(self.ask(api.DescribeConfigsRequest, broker, resources=_about(TOPIC, topic)))

    def own_settings(self, topic: str) -> dict[str, str]:
        """Those that were set on the topic itself."""
        check(result := self.ask(api.DescribeConfigsRequest, resources=_about(TOPIC, topic)).results[0])
        return {each.name: each.value for each in result.configs if each.config_source == SET_ON_TOPIC}

    def min_isr(self, topic: str) -> int:
        return int(self.topic_settings(topic)[MIN_ISR])

    def min_isrs(self, topics: Iterable[str]) -> dict[str, int]:
        """A topic whose settings cannot be read just now is left out."""
        found = {}
        for topic in topics:
            with suppress(KafkalabError):
                found[topic] = self.min_isr(topic)
        return found

    def broker_settings(self, broker: int) -> dict[str, str]:
        about = _about(BROKER, str(broker))
        return _settings(self.ask_patiently(api.DescribeConfigsRequest, broker, resources=about))

    def sizes(self, broker: int) -> dict[Key, int]:
        """The bytes on disk of each of a broker's replicas."""
        answer = self.ask(api.DescribeLogDirsRequest, broker, topics=None)
        topics = (topic for folder in answer.results for topic in folder.topics)
        return {
            (topic.name, p.partition_index): p.partition_size for topic in topics for p in topic.partitions
        }

    def topic_ids(self, broker: int | None = None) -> dict[UUID, str]:
        with self.connect(broker) as connection:
            answer = connection.call(
                MetadataRequest, newest=True, topics=None, allow_auto_topic_creation=False
            )
        return {topic.topic_id: topic.name for topic in answer.topics if topic.topic_id}

    def ask(self, request: Any, broker: int | None = None, **fields: Any) -> Any:
        with self.connect(broker) as connection:
            return connection.call(request, wait=self._timeout, **fields)

    def ask_patiently(self, request: Any, broker: int, **fields: Any) -> Any:
        """Waits out a broker that is slow even to greet, as one that has just started is."""
        with self.connect(broker, self._timeout) as connection:
            return connection.call(request, wait=self._timeout, **fields)

    def connect(self, broker: int | None = None, patience: float = _BRIEF) -> Connection:
        """An open connection to that broker, or to the first that answers."""
        failure = NoAnswer(
            "no broker is up" if broker is None else f"the broker with id {broker} is not up",
            "see `kafkalab status`, and start nodes with `kafkalab node start all`",
        )
        for candidate, address in self._brokers().items():
            if broker in (None, candidate):
                try:
                    connection = Connection(address, patience)
                    connection.open()
                except NoAnswer as error:
                    failure = error
                else:
                    return connection
        raise failure

    def _control(self, request: Any, **fields: Any) -> Any:
        """A KRaft broker passes a change on to the controller. In ZooKeeper mode we must find it."""
        controller = None
        if self._zookeeper:
            with self.connect() as connection:
                controller = viewing.metadata(connection, []).controller_id
        try:
            return self.ask(request, controller, timeout_ms=self._timeout_ms, **fields)
        except NoAnswer as error:
            raise NoAnswer(
                "the controller did not answer",
                error.message,
                "a change needs a majority of the quorum to be up",
            ) from None


def _about(kind: int, name: str) -> list[Any]:
    return [api.DescribeConfigsRequest.DescribeConfigsResource(kind, name, None)]


def _settings(answer: Any) -> dict[str, str]:
    check(result := answer.results[0])
    return {config.name: config.value for config in result.configs if config.value is not None}

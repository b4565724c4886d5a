"""Servers on loopback that give made-up answers in Kafka's protocol. They prove nothing of Kafka."""

import socket
import struct
import threading
from contextlib import suppress

from kafka.protocol import admin
from kafka.protocol.metadata import ApiVersionsRequest, ApiVersionsResponse, MetadataRequest, MetadataResponse

from kafkalab.spec.cluster import MIN_ISR

SETTINGS = {
    "default.replication.factor": "3",
    MIN_ISR: "2",
    "offsets.topic.replication.factor": "3",
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    "process.roles": "broker",
    "authorizer.class.name": "",
}
FETCH, QUORUM = 1, 55
_TOPIC_DENIED, _CLUSTER_DENIED, _INVALID = 29, 31, 42


class MadeUpCluster:
    """`topics` maps a name to each partition's replicas, all in sync. `asked` lists every request.

    `hidden` topics may not be described, the settings of `secret` ones may not be read, and with `denied`
    nothing of the cluster itself may. An answer is worked out once, and then played back.
    """

    def __init__(self, topics, brokers=3, racks=0, **differences):
        self.topics, self.racks, self.asked, self._recorded = topics, racks, [], {}
        self.settings, self.own_min_isr, self.voters = dict(SETTINGS), {}, {101: 0, 102: 0, 103: 0}
        self.hidden, self.secret, self.denied, self.cluster_id = (), (), False, "made-up"
        self.offers = {FETCH: 17, 3: 12, 18: 3, 32: 4, 35: 4, QUORUM: 1}
        vars(self).update(differences)
        self._listeners = {n: socket.create_server(("127.0.0.1", 0)) for n in range(1, brokers + 1)}
        self.advertised = {n: listener.getsockname() for n, listener in self._listeners.items()}
        self.bootstrap = "{}:{}".format(*self.advertised[1])
        for broker in self._listeners:
            threading.Thread(target=self._accept, args=[broker], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self._listeners.values():
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, broker):
        with suppress(OSError):
            while True:
                client = self._listeners[broker].accept()[0]
                threading.Thread(target=self._serve, args=(broker, client), daemon=True).start()

    def _serve(self, broker, client):
        with suppress(OSError, struct.error), client, client.makefile("rb") as stream:
            while frame := stream.read(struct.unpack(">i", stream.read(4))[0]):
                if (broker, frame) not in self._recorded:
                    self._recorded[broker, frame] = self._answer(broker, frame)
                client.sendall(self._recorded[broker, frame])

    def _answer(self, broker, frame):
        key, version, number = struct.unpack_from(">hhi", frame)
        kind, answering = {
            3: (MetadataRequest, self._metadata),
            18: (ApiVersionsRequest, self._versions),
            32: (admin.DescribeConfigsRequest, self._configs),
            35: (admin.DescribeLogDirsRequest, self._disks),
            QUORUM: (admin.DescribeQuorumRequest, self._quorum),
        }[key]
        self.asked.append(request := kind.decode(frame, version=version, header=True))
        answer = answering(broker, request, version)
        answer.with_header(correlation_id=number)
        return bytes(answer.encode(framed=True, header=True))

    def _versions(self, broker, request, version):
        offered = [ApiVersionsResponse.ApiVersion(key, 0, most) for key, most in self.offers.items()]
        return ApiVersionsResponse(version=version, api_keys=offered)

    def _metadata(self, broker, request, version):
        topic = MetadataResponse.MetadataResponseTopic
        if request.topics is None:
            topics = [
                topic(
                    name=name,
                    partitions=[
                        topic.MetadataResponsePartition(
                            partition_index=n, leader_id=ids[0], replica_nodes=ids, isr_nodes=ids
                        )
                        for n, ids in enumerate(partitions)
                    ],
                )
                for name, partitions in self.topics.items()
                if name not in self.hidden
            ]
        else:
            topics = [topic(name=each.name, error_code=_TOPIC_DENIED) for each in request.topics]
        brokers = [
            MetadataResponse.MetadataResponseBroker(
                node_id=n, host=host, port=port, rack=f"r{n % self.racks}" if self.racks else None
            )
            for n, (host, port) in self.advertised.items()
        ]
        return MetadataResponse(version=version, brokers=brokers, cluster_id=self.cluster_id, topics=topics)

    def _configs(self, broker, request, version):
        result, results = admin.DescribeConfigsResponse.DescribeConfigsResult, []
        for each in request.resources:
            name, values, source = each.resource_name, self.settings, 4
            if each.resource_type == 4:
                code = _CLUSTER_DENIED if self.denied else _INVALID * (name != str(broker))
            else:
                code = _TOPIC_DENIED * (name in self.secret)
                if name in self.own_min_isr:
                    values, source = {MIN_ISR: str(self.own_min_isr[name])}, 1
            configs = [
                result.DescribeConfigsResourceResult(name=key, value=values[key], config_source=source)
                for key in each.configuration_keys
                if key in values and not code
            ]
            results.append(
                result(error_code=code, resource_type=each.resource_type, resource_name=name, configs=configs)
            )
        return admin.DescribeConfigsResponse(version=version, results=results)

    def _disks(self, broker, request, version):
        folder = admin.DescribeLogDirsResponse.DescribeLogDirsResult
        topic = folder.DescribeLogDirsTopic
        held = [
            topic(name=name, partitions=[topic.DescribeLogDirsPartition(partition_index=n) for n in numbers])
            for name, partitions in self.topics.items()
            if (numbers := [n for n, ids in enumerate(partitions) if broker in ids])
        ]
        folders = [] if self.denied else [folder(log_dir="/data", topics=held)]
        return admin.DescribeLogDirsResponse(version=version, results=folders)

    def _quorum(self, broker, request, version):
        """`voters` maps each to the milliseconds since it was last level with the leader."""
        response = admin.DescribeQuorumResponse
        if self.denied:
            return response(version=version, error_code=_CLUSTER_DENIED)
        partition = response.TopicData.PartitionData
        voters = [
            partition.ReplicaState(
                replica_id=n, last_fetch_timestamp=10**12, last_caught_up_timestamp=10**12 - age
            )
            for n, age in self.voters.items()
        ]
        state = partition(leader_id=min(self.voters), current_voters=voters)
        return response(version=version, topics=[response.TopicData("__cluster_metadata", [state])])

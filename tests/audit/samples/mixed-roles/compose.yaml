# Two nodes have both roles, one only votes and one only serves. It passes, though three things are amiss.
x-shared: &shared
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@node-1:9093,2@node-2:9093,3@node-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: QUORUM
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: QUORUM:PLAINTEXT,PLAINTEXT:PLAINTEXT
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_LISTENERS: PLAINTEXT://:9092,QUORUM://:9093
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  KAFKA_UNCLEAN_LEADER_ELECTION_ENABLE: "true"

services:
  node-1:
    image: apache/kafka:4.1.0
    volumes: ["data-1:/var/lib/kafka/data"]
    environment:
      <<: *shared
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-1:9092
  node-2:
    image: apache/kafka:4.1.0
    volumes: ["data-2:/var/lib/kafka/data"]
    environment:
      <<: *shared
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-2:9092
  node-3:
    image: apache/kafka:4.1.0
    environment:
      <<: *shared
      KAFKA_NODE_ID: 3
      KAFKA_PROCESS_ROLES: controller
      KAFKA_LISTENERS: QUORUM://:9093
  node-4:
    image: apache/kafka:4.1.0
    environment:
      <<: *shared
      KAFKA_NODE_ID: 4
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-4:9092
      KAFKA_PROCESS_ROLES: broker
      KAFKA_LISTENERS: PLAINTEXT://:9092
      KAFKA_CFG_LISTENERS: PLAINTEXT://:9094

volumes:
  data-1:
  data-2:

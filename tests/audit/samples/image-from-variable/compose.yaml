# The caller chooses the image, and the internal topics have one copy.
x-shared: &shared
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@node-1:9093,2@node-2:9093,3@node-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: QUORUM
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: QUORUM:PLAINTEXT,PLAINTEXT:PLAINTEXT
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_LISTENERS: PLAINTEXT://:9092,QUORUM://:9093
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
  KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
  KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

services:
  node-1:
    image: ${IMAGE}
    environment:
      <<: *shared
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-1:9092
  node-2:
    image: ${IMAGE}
    environment:
      <<: *shared
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-2:9092
  node-3:
    image: ${IMAGE}
    environment:
      <<: *shared
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-3:9092

# Three combined nodes that outlive the loss of any one, and a job that borrows their image.
x-shared: &shared
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@node-1:9093,2@node-2:9093,3@node-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: QUORUM
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: QUORUM:PLAINTEXT,PLAINTEXT:PLAINTEXT
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_LISTENERS: PLAINTEXT://:9092,QUORUM://:9093
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  CLUSTER_ID: q1Sh-9_ISia_zwGINzRvyQ

services:
  node-1:
    image: confluentinc/cp-kafka:7.7.1
    environment:
      <<: *shared
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-1:9092
  node-2:
    image: confluentinc/cp-kafka:7.7.1
    environment:
      <<: *shared
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-2:9092
  node-3:
    image: confluentinc/cp-kafka:7.7.1
    environment:
      <<: *shared
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://node-3:9092
  setup:
    image: confluentinc/cp-kafka:7.7.1
    command: kafka-topics --bootstrap-server node-1:9092 --create --topic orders --replication-factor 3

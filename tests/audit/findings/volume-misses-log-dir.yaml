# This image writes to /tmp unless told otherwise.
x-shared: &shared
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  CLUSTER_ID: q1Sh-9_ISia_zwGINzRvyQ

services:
  kafka-1:
    image: apache/kafka:4.0.0
    volumes: [data-1:/var/lib/kafka/data]  # here
    environment:
      <<: *shared
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-1:9092
  kafka-2:
    image: apache/kafka:4.0.0
    volumes: [data-2:/var/lib/kafka/data]
    environment:
      <<: *shared
      KAFKA_NODE_ID: 2
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-2:9092
  kafka-3:
    image: apache/kafka:4.0.0
    volumes: [data-3:/var/lib/kafka/data]
    environment:
      <<: *shared
      KAFKA_NODE_ID: 3
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-3:9092

volumes:
  data-1:
  data-2:
  data-3:

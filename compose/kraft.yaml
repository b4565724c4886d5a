# Kafka 4.3.2 · kraft · 3 brokers, 3 controllers. Written by `kafkalab render`.
#   start:            docker compose up --wait
#   from the host:    127.0.0.1:9092,127.0.0.1:9093,127.0.0.1:9094
#   from a container: broker-1:19092,broker-2:19092,broker-3:19092
#   remove:           docker compose down -v
name: "kafkalab-default"

# How the nodes find each other, and buffers that fit a small heap.
x-cluster: &cluster
  CLUSTER_ID: "a2Fma2FsYWItY2x1c3Rlcg"
  KAFKA_CONTROLLER_QUORUM_VOTERS: "101@controller-1:9093,102@controller-2:9093,103@controller-3:9093"
  KAFKA_CONTROLLER_LISTENER_NAMES: "CONTROLLER"
  KAFKA_INTER_BROKER_LISTENER_NAME: "INTERNAL"
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: "INTERNAL:PLAINTEXT,CLIENT:PLAINTEXT,OBSERVER:PLAINTEXT,CONTROLLER:PLAINTEXT"
  KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: "2097152"
  KAFKA_LOG_INDEX_SIZE_MAX_BYTES: "1048576"

# Controllers need these too: they create topics, and decide who may lead.
x-replication: &replication
  KAFKA_DEFAULT_REPLICATION_FACTOR: "3"
  KAFKA_MIN_INSYNC_REPLICAS: "2"
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "3"
  KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "3"
  KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "2"

# Failures are noticed in seconds. Leave this block out for Kafka's own timers.
x-timers: &timers
  KAFKA_BROKER_SESSION_TIMEOUT_MS: "2000"
  KAFKA_BROKER_HEARTBEAT_INTERVAL_MS: "250"
  KAFKA_CONTROLLER_QUORUM_FETCH_TIMEOUT_MS: "1500"
  KAFKA_UNCLEAN_LEADER_ELECTION_INTERVAL_MS: "1000"
  KAFKA_REPLICA_LAG_TIME_MAX_MS: "3000"
  KAFKA_REPLICA_FETCH_WAIT_MAX_MS: "200"
  KAFKA_REPLICA_FETCH_BACKOFF_MS: "200"
  KAFKA_REPLICA_SOCKET_TIMEOUT_MS: "5000"
  KAFKA_CONTROLLER_SOCKET_TIMEOUT_MS: "5000"
  KAFKA_AUTO_LEADER_REBALANCE_ENABLE: "false"
  KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
  KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "1"
  KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: "1"

# Small JVMs that start quickly, and that notice when a peer's address changes.
x-jvm: &jvm
  KAFKA_HEAP_OPTS: "-Xms32m -Xmx256m"
  KAFKA_JVM_PERFORMANCE_OPTS: "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=5 -XX:MetaspaceSize=64m -Dsun.net.inetaddr.ttl=1"

# Fencing and elections show in `docker logs`. Apache's image would write them only to files.
x-logging: &logging
  KAFKA_LOG4J_LOGGERS: "org.apache.kafka.controller=INFO,state.change.logger=INFO"

# Docker would ask the host's DNS server for a stopped node's name. If that is slow, the quorum stalls.
x-dns: &dns
  dns_opt: ["ndots:1"]
  dns_search: ["."]

services:
  controller-1:
    image: "apache/kafka:4.3.2"
    hostname: controller-1
    <<: *dns
    labels: {kafkalab.lab: "default"}
    ports:
      - "127.0.0.1:29193:9093"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm, *logging]
      KAFKA_NODE_ID: "101"
      KAFKA_PROCESS_ROLES: "controller"
      KAFKA_LISTENERS: "CONTROLLER://:9093"
      KAFKA_LOG_DIRS: "/var/lib/kafka/data"
    volumes:
      - controller-1-data:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/9093"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  controller-2:
    image: "apache/kafka:4.3.2"
    hostname: controller-2
    <<: *dns
    labels: {kafkalab.lab: "default"}
    ports:
      - "127.0.0.1:29194:9093"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm, *logging]
      KAFKA_NODE_ID: "102"
      KAFKA_PROCESS_ROLES: "controller"
      KAFKA_LISTENERS: "CONTROLLER://:9093"
      KAFKA_LOG_DIRS: "/var/lib/kafka/data"
    volumes:
      - controller-2-data:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/9093"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  controller-3:
    image: "apache/kafka:4.3.2"
    hostname: controller-3
    <<: *dns
    labels: {kafkalab.lab: "default"}
    ports:
      - "127.0.0.1:29195:9093"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm, *logging]
      KAFKA_NODE_ID: "103"
      KAFKA_PROCESS_ROLES: "controller"
      KAFKA_LISTENERS: "CONTROLLER://:9093"
      KAFKA_LOG_DIRS: "/var/lib/kafka/data"
    volumes:
      - controller-3-data:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/9093"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  broker-1:
    image: "apache/kafka:4.3.2"
    hostname: broker-1
    <<: *dns
    labels: {kafkalab.lab: "default"}
    depends_on: [controller-1, controller-2, controller-3]
    ports:
      - "127.0.0.1:9092:9092"
      - "127.0.0.1:29092:29092"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm, *logging]
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: "broker"
      KAFKA_LISTENERS: "INTERNAL://:19092,CLIENT://:9092,OBSERVER://:29092"
      KAFKA_ADVERTISED_LISTENERS: "INTERNAL://broker-1:19092,CLIENT://127.0.0.1:9092,OBSERVER://127.0.0.1:29092"
      KAFKA_LOG_DIRS: "/var/lib/kafka/data"
    volumes:
      - broker-1-data:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  broker-2:
    image: "apache/kafka:4.3.2"
    hostname: broker-2
    <<: *dns
    labels: {kafkalab.lab: "default"}
    depends_on: [controller-1, controller-2, controller-3]
    ports:
      - "127.0.0.1:9093:9092"
      - "127.0.0.1:29093:29092"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm, *logging]
      KAFKA_NODE_ID: "2"
      KAFKA_PROCESS_ROLES: "broker"
      KAFKA_LISTENERS: "INTERNAL://:19092,CLIENT://:9092,OBSERVER://:29092"
      KAFKA_ADVERTISED_LISTENERS: "INTERNAL://broker-2:19092,CLIENT://127.0.0.1:9093,OBSERVER://127.0.0.1:29093"
      KAFKA_LOG_DIRS: "/var/lib/kafka/data"
    volumes:
      - broker-2-data:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  broker-3:
    image: "apache/kafka:4.3.2"
    hostname: broker-3
    <<: *dns
    labels: {kafkalab.lab: "default"}
    depends_on: [controller-1, controller-2, controller-3]
    ports:
      - "127.0.0.1:9094:9092"
      - "127.0.0.1:29094:29092"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm, *logging]
      KAFKA_NODE_ID: "3"
      KAFKA_PROCESS_ROLES: "broker"
      KAFKA_LISTENERS: "INTERNAL://:19092,CLIENT://:9092,OBSERVER://:29092"
      KAFKA_ADVERTISED_LISTENERS: "INTERNAL://broker-3:19092,CLIENT://127.0.0.1:9094,OBSERVER://127.0.0.1:29094"
      KAFKA_LOG_DIRS: "/var/lib/kafka/data"
    volumes:
      - broker-3-data:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

volumes:
  broker-1-data: {labels: {kafkalab.lab: "default"}}
  broker-2-data: {labels: {kafkalab.lab: "default"}}
  broker-3-data: {labels: {kafkalab.lab: "default"}}
  controller-1-data: {labels: {kafkalab.lab: "default"}}
  controller-2-data: {labels: {kafkalab.lab: "default"}}
  controller-3-data: {labels: {kafkalab.lab: "default"}}

networks:
  default: {labels: {kafkalab.lab: "default"}}

# Kafka 3.9.2 · zookeeper · 3 brokers, 3 ZooKeepers. Written by `kafkalab render`.
#   start:            docker compose up --wait
#   from the host:    127.0.0.1:9092,127.0.0.1:9093,127.0.0.1:9094
#   from a container: broker-1:19092,broker-2:19092,broker-3:19092
#   remove:           docker compose down -v
name: "kafkalab-default"

# How the nodes find each other, and buffers that fit a small heap.
x-cluster: &cluster
  KAFKA_ZOOKEEPER_CONNECT: "zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181"
  KAFKA_INTER_BROKER_LISTENER_NAME: "INTERNAL"
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: "INTERNAL:PLAINTEXT,CLIENT:PLAINTEXT,OBSERVER:PLAINTEXT"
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
  KAFKA_ZOOKEEPER_SESSION_TIMEOUT_MS: "3000"
  KAFKA_ZOOKEEPER_CONNECTION_TIMEOUT_MS: "30000"
  KAFKA_CONTROLLED_SHUTDOWN_RETRY_BACKOFF_MS: "500"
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

# Docker would ask the host's DNS server for a stopped node's name. If that is slow, the quorum stalls.
x-dns: &dns
  dns_opt: ["ndots:1"]
  dns_search: ["."]

services:
  zookeeper-1:
    image: "confluentinc/cp-zookeeper:7.9.6"
    hostname: zookeeper-1
    <<: *dns
    labels: {kafkalab.lab: "default"}
    ports:
      - "127.0.0.1:2181:2181"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*jvm]
      ZOOKEEPER_SERVER_ID: "1"
      ZOOKEEPER_CLIENT_PORT: "2181"
      ZOOKEEPER_TICK_TIME: "500"
      ZOOKEEPER_INIT_LIMIT: "20"
      ZOOKEEPER_SYNC_LIMIT: "5"
      ZOOKEEPER_ADMIN_ENABLE_SERVER: "false"
      ZOOKEEPER_SERVERS: "zookeeper-1:2888:3888;zookeeper-2:2888:3888;zookeeper-3:2888:3888"
    volumes:
      - zookeeper-1-data:/var/lib/zookeeper/data
      - zookeeper-1-log:/var/lib/zookeeper/log
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/2181"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  zookeeper-2:
    image: "confluentinc/cp-zookeeper:7.9.6"
    hostname: zookeeper-2
    <<: *dns
    labels: {kafkalab.lab: "default"}
    ports:
      - "127.0.0.1:2182:2181"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*jvm]
      ZOOKEEPER_SERVER_ID: "2"
      ZOOKEEPER_CLIENT_PORT: "2181"
      ZOOKEEPER_TICK_TIME: "500"
      ZOOKEEPER_INIT_LIMIT: "20"
      ZOOKEEPER_SYNC_LIMIT: "5"
      ZOOKEEPER_ADMIN_ENABLE_SERVER: "false"
      ZOOKEEPER_SERVERS: "zookeeper-1:2888:3888;zookeeper-2:2888:3888;zookeeper-3:2888:3888"
    volumes:
      - zookeeper-2-data:/var/lib/zookeeper/data
      - zookeeper-2-log:/var/lib/zookeeper/log
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/2181"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  zookeeper-3:
    image: "confluentinc/cp-zookeeper:7.9.6"
    hostname: zookeeper-3
    <<: *dns
    labels: {kafkalab.lab: "default"}
    ports:
      - "127.0.0.1:2183:2181"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*jvm]
      ZOOKEEPER_SERVER_ID: "3"
      ZOOKEEPER_CLIENT_PORT: "2181"
      ZOOKEEPER_TICK_TIME: "500"
      ZOOKEEPER_INIT_LIMIT: "20"
      ZOOKEEPER_SYNC_LIMIT: "5"
      ZOOKEEPER_ADMIN_ENABLE_SERVER: "false"
      ZOOKEEPER_SERVERS: "zookeeper-1:2888:3888;zookeeper-2:2888:3888;zookeeper-3:2888:3888"
    volumes:
      - zookeeper-3-data:/var/lib/zookeeper/data
      - zookeeper-3-log:/var/lib/zookeeper/log
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/2181"]
      interval: 5s
      retries: 36
    stop_grace_period: 30s

  broker-1:
    image: "confluentinc/cp-kafka:7.9.6"
    hostname: broker-1
    <<: *dns
    labels: {kafkalab.lab: "default"}
    depends_on: [zookeeper-1, zookeeper-2, zookeeper-3]
    ports:
      - "127.0.0.1:9092:9092"
      - "127.0.0.1:29092:29092"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm]
      KAFKA_BROKER_ID: "1"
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
    image: "confluentinc/cp-kafka:7.9.6"
    hostname: broker-2
    <<: *dns
    labels: {kafkalab.lab: "default"}
    depends_on: [zookeeper-1, zookeeper-2, zookeeper-3]
    ports:
      - "127.0.0.1:9093:9092"
      - "127.0.0.1:29093:29092"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm]
      KAFKA_BROKER_ID: "2"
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
    image: "confluentinc/cp-kafka:7.9.6"
    hostname: broker-3
    <<: *dns
    labels: {kafkalab.lab: "default"}
    depends_on: [zookeeper-1, zookeeper-2, zookeeper-3]
    ports:
      - "127.0.0.1:9094:9092"
      - "127.0.0.1:29094:29092"  # kafkalab watches through this one, which no fault touches
    environment:
      <<: [*cluster, *replication, *timers, *jvm]
      KAFKA_BROKER_ID: "3"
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
  zookeeper-1-data: {labels: {kafkalab.lab: "default"}}
  zookeeper-1-log: {labels: {kafkalab.lab: "default"}}
  zookeeper-2-data: {labels: {kafkalab.lab: "default"}}
  zookeeper-2-log: {labels: {kafkalab.lab: "default"}}
  zookeeper-3-data: {labels: {kafkalab.lab: "default"}}
  zookeeper-3-log: {labels: {kafkalab.lab: "default"}}

networks:
  default: {labels: {kafkalab.lab: "default"}}

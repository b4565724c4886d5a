# A team's own project: three combined nodes, a producer and a consumer. kafkalab changes nothing in it.
name: shop

x-node: &node
  image: ${KAFKA_IMAGE:-apache/kafka:4.3.2}
  restart: always
  networks: [backend, replication]
  dns_opt: ["ndots:1"]
  dns_search: ["."]

x-settings: &settings
  CLUSTER_ID: c2hvcC1leGFtcGxlLWlkMQ
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka1:29093,2@kafka2:29093,3@kafka3:29093
  KAFKA_CONTROLLER_LISTENER_NAMES: QUORUM
  KAFKA_LISTENERS: PLAINTEXT://:29092,QUORUM://:29093,HOST://:9094
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,QUORUM:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 3
  KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 5
  KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
  KAFKA_BROKER_SESSION_TIMEOUT_MS: 3000
  KAFKA_BROKER_HEARTBEAT_INTERVAL_MS: 500
  KAFKA_REPLICA_LAG_TIME_MAX_MS: 4000
  KAFKA_HEAP_OPTS: -Xmx512m
  KAFKA_JVM_PERFORMANCE_OPTS: -XX:+UseSerialGC -XX:TieredStopAtLevel=1

x-service: &service
  image: ${PYTHON_IMAGE:-python:3.12-slim}
  restart: always
  networks: [backend]
  depends_on: [kafka1, kafka2, kafka3]
  volumes: [../service:/service:ro, .:/ids]
  entrypoint: [sh, -ec, 'python3 -c "import confluent_kafka" || pip install confluent-kafka; exec python3 "$$@"', sh]
  environment:
    - KAFKA_BOOTSTRAP_SERVERS=kafka1:29092,kafka2:29092,kafka3:29092
    - KAFKALAB_ACKS=/ids/sent.txt
    - KAFKALAB_SEEN=/ids/seen.txt

services:
  kafka1:
    <<: *node
    ports: ["127.0.0.1:${PORT1:-9094}:9094"]
    volumes: [kafka1:/var/lib/kafka/data]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka1:29092,HOST://localhost:${PORT1:-9094}
  kafka2:
    <<: *node
    ports: ["127.0.0.1:${PORT2:-9095}:9094"]
    volumes: [kafka2:/var/lib/kafka/data]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka2:29092,HOST://localhost:${PORT2:-9095}
  kafka3:
    <<: *node
    ports: ["127.0.0.1:${PORT3:-9096}:9094"]
    volumes: [kafka3:/var/lib/kafka/data]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka3:29092,HOST://localhost:${PORT3:-9096}
  checkout:
    <<: *service
    command: [/service/producer.py, --acks=all]
  billing:
    <<: *service
    command: [/service/consumer.py, --field=id]

networks:
  backend:
  replication:

volumes:
  kafka1:
  kafka2:
  kafka3:

# Three brokers and three ZooKeeper servers. It lacks only the settings for new topics.
x-zookeeper: &zookeeper
  ZOOKEEPER_CLIENT_PORT: 2181
  ZOOKEEPER_SERVERS: keeper-1:2888:3888;keeper-2:2888:3888;keeper-3:2888:3888
x-broker: &broker
  KAFKA_ZOOKEEPER_CONNECT: keeper-1:2181,keeper-2:2181,keeper-3:2181
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PEERS:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: PEERS

services:
  keeper-1:
    image: confluentinc/cp-zookeeper:7.7.1
    environment: {<<: *zookeeper, ZOOKEEPER_SERVER_ID: 1}
  keeper-2:
    image: confluentinc/cp-zookeeper:7.7.1
    environment: {<<: *zookeeper, ZOOKEEPER_SERVER_ID: 2}
  keeper-3:
    image: confluentinc/cp-zookeeper:7.7.1
    environment: {<<: *zookeeper, ZOOKEEPER_SERVER_ID: 3}
  broker-1:
    image: confluentinc/cp-kafka:7.7.1
    ports: ["39091:39091"]
    environment:
      <<: *broker
      KAFKA_BROKER_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PEERS://broker-1:9092,HOST://${PUBLIC_HOST:-localhost}:39091
  broker-2:
    image: confluentinc/cp-kafka:7.7.1
    ports: ["39092:39092"]
    environment:
      <<: *broker
      KAFKA_BROKER_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PEERS://broker-2:9092,HOST://${PUBLIC_HOST:-localhost}:39092
  broker-3:
    image: confluentinc/cp-kafka:7.7.1
    ports: ["39093:39093"]
    environment:
      <<: *broker
      KAFKA_BROKER_ID: 3
      KAFKA_ADVERTISED_LISTENERS: PEERS://broker-3:9092,HOST://${PUBLIC_HOST:-localhost}:39093

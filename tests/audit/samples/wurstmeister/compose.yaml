# An old Kafka that advertises a fixed address of the host, with a host and a port apart.
x-shared: &shared
  KAFKA_ZOOKEEPER_CONNECT: keeper:2181
  KAFKA_ADVERTISED_HOST_NAME: 192.0.2.10

services:
  keeper:
    image: wurstmeister/zookeeper
  broker-1:
    image: wurstmeister/kafka:2.11-1.1.1
    ports: ["39091:9092"]
    environment: {<<: *shared, KAFKA_BROKER_ID: 1, KAFKA_ADVERTISED_PORT: 39091}
  broker-2:
    image: wurstmeister/kafka:2.11-1.1.1
    ports: ["39092:9092"]
    environment: {<<: *shared, KAFKA_BROKER_ID: 2, KAFKA_ADVERTISED_PORT: 39092}
  broker-3:
    image: wurstmeister/kafka:2.11-1.1.1
    ports: ["39093:9092"]
    environment: {<<: *shared, KAFKA_BROKER_ID: 3, KAFKA_ADVERTISED_PORT: 39093}

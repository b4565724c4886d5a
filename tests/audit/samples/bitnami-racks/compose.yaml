# Four brokers in two racks, named by the variables that the image copies over its own.
x-shared: &shared
  ALLOW_PLAINTEXT_LISTENER: "yes"
  KAFKA_ZOOKEEPER_CONNECT: keeper:2181

services:
  keeper:
    image: zookeeper:3.9
  east-1:
    image: bitnamilegacy/kafka:3.3.2
    environment: {<<: *shared, KAFKA_BROKER_ID: 1, KAFKA_CFG_BROKER_RACK: east}
  east-2:
    image: bitnamilegacy/kafka:3.3.2
    environment: {<<: *shared, KAFKA_BROKER_ID: 2, KAFKA_CFG_BROKER_RACK: east}
  west-1:
    image: bitnamilegacy/kafka:3.3.2
    environment: {<<: *shared, KAFKA_BROKER_ID: 3, KAFKA_CFG_BROKER_RACK: west}
  west-2:
    image: bitnamilegacy/kafka:3.3.2
    environment: {<<: *shared, KAFKA_BROKER_ID: 4, KAFKA_CFG_BROKER_RACK: west}

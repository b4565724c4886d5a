# Three brokers on the image's defaults, which are those of Kafka's sample for one.
x-broker: &broker
  image: bitnami/kafka:2.8.1
  depends_on: [keeper]

services:
  keeper:
    image: bitnami/zookeeper:3.8
    environment: [ALLOW_ANONYMOUS_LOGIN=yes]
  broker-1:
    <<: *broker
    environment:
      - ALLOW_PLAINTEXT_LISTENER=yes
      - KAFKA_CFG_BROKER_ID=1
      - KAFKA_CFG_ZOOKEEPER_CONNECT=keeper:2181
  broker-2:
    <<: *broker
    environment:
      - ALLOW_PLAINTEXT_LISTENER=yes
      - KAFKA_CFG_BROKER_ID=2
      - KAFKA_CFG_ZOOKEEPER_CONNECT=keeper:2181
  broker-3:
    <<: *broker
    environment:
      - ALLOW_PLAINTEXT_LISTENER=yes
      - KAFKA_CFG_BROKER_ID=3
      - KAFKA_CFG_ZOOKEEPER_CONNECT=keeper:2181

# The image has no start script, so each command starts a server on Kafka's sample file.
services:
  keeper:
    image: quay.io/strimzi/kafka:0.38.0-kafka-3.6.0
    command: bin/zookeeper-server-start.sh config/zookeeper.properties
  broker:
    image: quay.io/strimzi/kafka:0.38.0-kafka-3.6.0
    command:
      - bash
      - -c
      - >-
        exec bin/kafka-server-start.sh config/server.properties
        --override zookeeper.connect=$$KEEPER --override default.replication.factor=$${COPIES}
    environment: {KEEPER: "keeper:2181", COPIES: 1}

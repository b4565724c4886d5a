# One broker and one controller, with an anchor that is merged into another.
x-node: &node
  KAFKA_KRAFT_CLUSTER_ID: q1Sh-9_ISia_zwGINzRvyQ
  KAFKA_CFG_CONTROLLER_QUORUM_VOTERS: 9@voter:9093
  KAFKA_CFG_CONTROLLER_LISTENER_NAMES: CONTROLLER
x-broker: &broker
  <<: *node
  KAFKA_CFG_PROCESS_ROLES: broker
  KAFKA_CFG_LISTENERS: PLAINTEXT://:9092

services:
  voter:
    image: bitnami/kafka:3.9.0
    environment:
      <<: *node
      KAFKA_CFG_NODE_ID: 9
      KAFKA_CFG_PROCESS_ROLES: controller
      KAFKA_CFG_LISTENERS: CONTROLLER://:9093
  broker:
    image: bitnami/kafka:3.9.0
    environment: {<<: *broker, KAFKA_CFG_NODE_ID: 1}

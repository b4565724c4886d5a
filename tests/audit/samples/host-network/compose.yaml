# Every node is on the host's network, so localhost is right. The tag floats, and one controller is alone.
x-node: &node
  image: confluentinc/cp-server
  network_mode: host
x-shared: &shared
  CLUSTER_ID: q1Sh-9_ISia_zwGINzRvyQ
  KAFKA_CONTROLLER_QUORUM_VOTERS: 9@localhost:39099
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_PROCESS_ROLES: broker

services:
  voter:
    <<: *node
    environment:
      <<: *shared
      KAFKA_NODE_ID: 9
      KAFKA_PROCESS_ROLES: controller
      KAFKA_LISTENERS: CONTROLLER://localhost:39099
  broker-1:
    <<: *node
    environment: {<<: *shared, KAFKA_NODE_ID: 1, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://localhost:39091"}
  broker-2:
    <<: *node
    environment: {<<: *shared, KAFKA_NODE_ID: 2, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://localhost:39092"}
  broker-3:
    <<: *node
    environment: {<<: *shared, KAFKA_NODE_ID: 3, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://localhost:39093"}

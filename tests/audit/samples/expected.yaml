# What each project is, worked out by hand. `nodes` counts brokers, controllers and ZooKeeper servers.
# `values` and `origins` are of the default factor, min ISR, the offsets' factor, and the transaction log's two.
bitnami-defaults:
  image: bitnami/kafka:2.8.1
  mode: zookeeper
  nodes: [3, 0, 1]
  values: [1, 1, 1, 1, 1]
  origins: [kafka, kafka, image, image, image]
  findings: [default-rf-1, offsets-rf-1, txn-rf-1, single-metadata-node, bitnami-withdrawn]
bitnami-kraft:
  image: bitnami/kafka:3.9.0
  mode: kraft
  nodes: [1, 1, 0]
  values: [1, 1, 1, 1, 1]
  origins: [kafka, kafka, image, image, image]
  findings: [single-broker, bitnami-withdrawn]
bitnami-racks:
  image: bitnamilegacy/kafka:3.3.2
  mode: zookeeper
  nodes: [4, 0, 1]
  values: [1, 1, 1, 1, 1]
  origins: [kafka, kafka, image, image, image]
  findings: [default-rf-1, offsets-rf-1, txn-rf-1, single-metadata-node]
host-network:
  image: confluentinc/cp-server
  mode: kraft
  nodes: [3, 1, 0]
  values: [1, 1, 3, 3, 2]
  origins: [kafka, kafka, kafka, kafka, kafka]
  findings: [default-rf-1, single-metadata-node, unpinned-kafka-image]
image-from-variable:
  image: apache/kafka:latest
  mode: kraft-combined
  nodes: [3, 3, 0]
  values: [1, 1, 1, 1, 1]
  origins: [kafka, kafka, user, user, user]
  findings: [default-rf-1, offsets-rf-1, txn-rf-1, combined-quorum]
mixed-roles:
  image: apache/kafka:4.1.0
  mode: kraft-mixed
  nodes: [3, 3, 0]
  values: [3, 2, 3, 3, 2]
  origins: [user, user, kafka, kafka, kafka]
  findings: [volume-misses-log-dir, unclean-election, ignored-setting, combined-quorum]
sound:
  image: confluentinc/cp-kafka:7.7.1
  mode: kraft-combined
  nodes: [3, 3, 0]
  values: [3, 2, 3, 3, 2]
  origins: [user, user, kafka, kafka, kafka]
  findings: [combined-quorum]
strimzi-command:
  image: quay.io/strimzi/kafka:0.38.0-kafka-3.6.0
  mode: zookeeper
  nodes: [1, 0, 1]
  values: [1, 1, 1, 1, 1]
  origins: [user, kafka, image, image, image]
  findings: [single-broker]
wurstmeister:
  image: wurstmeister/kafka:2.11-1.1.1
  mode: zookeeper
  nodes: [3, 0, 1]
  values: [1, 1, 1, 1, 1]
  origins: [kafka, kafka, image, image, image]
  findings: [default-rf-1, offsets-rf-1, txn-rf-1, single-metadata-node]
zookeeper-ensemble:
  image: confluentinc/cp-kafka:7.7.1
  mode: zookeeper
  nodes: [3, 0, 3]
  values: [1, 1, 3, 3, 2]
  origins: [kafka, kafka, kafka, kafka, kafka]
  findings: [default-rf-1]

cluster:
  mode: zookeeper
  kafka: 4.3
  brokers: 2
  replication_factor: 3
  min_isr: 4
  racks: 3
steps:
  - kill: broker-3
  - expect: {isr: all}

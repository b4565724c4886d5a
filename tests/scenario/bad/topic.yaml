cluster: {brokers: 3}
topic:
  replicas: [1, 4]
  replication_factor: 3
  min_isr: 4
  config: {min.insync.replicas: 2, retension.ms: 1}
steps:
  - configure: {min_irs: 1, replication.factor: 2}
  - expect: {isr: all}
    partition: 1

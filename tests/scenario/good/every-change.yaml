about: Every step that changes what a cluster is made of.
cluster:
  brokers: 4
  replication_factor: 3
  set:
    controller:num.partitions: 2
steps:
  - migrate: hybrid
    only: old
  - migrate: back
    only: old
  - migrate: finalize
    only: old
  - upgrade: 4.3
  - configure_cluster: {min_isr: 2, log.retention.ms: default}
  - upgrade: finalize
  - configure: {min_isr: default}
    topic: __consumer_offsets
  - add_controller: 1
    as: fresh
    only: dynamic
  - remove: controller-1
    only: dynamic
  - remove: broker-4
    as: gone
  - fail_disk: leader
  - expect: {retired: gone, settings: {min_isr: 2}, elr: none}
variants:
  old: {cluster: {mode: zookeeper}}
  dynamic: {cluster: {kafka: 3.9, quorum: dynamic, log_dirs: 2}}

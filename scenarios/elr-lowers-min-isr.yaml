about: Finalizing an upgrade turns on ELR, which makes the controllers' min ISR the default of the whole cluster.
# The fix: before you finalize, set min.insync.replicas on the controllers too, or as the cluster's default.
cluster: {mode: kraft, kafka: "3.9", brokers: 2, replication_factor: 2, min_isr: 2}
steps:
  - configure: {min_isr: default}
    why: Like most topics, this one takes its min ISR from the brokers.
  - upgrade: "4.3"
  - expect: {isr: all, settings: {min_isr: 2}}
  - upgrade: finalize
  - stop: follower
  - expect: {isr: 1, settings: {min_isr: 1}, writes: accepted}
    only: brokers-only
    why: The controller stored its own 1, so a lone broker now acknowledges acks=all writes.
  - expect: {isr: 1, settings: {min_isr: 2}, writes: NOT_ENOUGH_REPLICAS}
    only: controllers-too
variants:
  brokers-only:
    cluster:
      set:
        broker:min.insync.replicas: 2
  controllers-too:

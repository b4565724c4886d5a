about: A migration from ZooKeeper to KRaft under load loses nothing, even if a leader dies halfway.
cluster: {mode: zookeeper}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - migrate: hybrid
  - kill: leader
    as: old
  - expect: {leader: {not: old}, writes: accepted}
    why: A KRaft controller elected the new leader, among brokers that are still in ZooKeeper mode.
  - start: old
  - migrate: finalize
  - expect: {isr: all, writes: accepted, commits: accepted}
    why: The brokers went through dual write, and ZooKeeper is gone.

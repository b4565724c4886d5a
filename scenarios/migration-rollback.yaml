about: A migration can go back from dual write, and the cluster then still elects leaders.
# The failover is the proof. If /controller is not deleted, or /controller_epoch not raised, all seems well until then.
cluster: {mode: zookeeper, brokers: 2}
topic: {replication_factor: 2, min_isr: 1}
steps:
  - expect: {isr: all, writes: accepted}
  - migrate: dual-write
  - migrate: back
  - expect: {isr: all, writes: accepted}
  - kill: leader
    as: old
  - expect: {leader: {not: old}, writes: accepted}
    why: A broker is the controller again, and its epoch is above KRaft's.

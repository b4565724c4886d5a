about: A retired broker holds nothing, not even a replica of an internal topic, and new topics avoid it.
# Stopping it is not enough: in KRaft it stays registered, and can be given replicas of new topics.
cluster: {brokers: 3, replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
    why: Each of the three brokers has a replica of every partition, those of __consumer_offsets too.
  - add_broker: 1
    as: new
  - remove: leader
    as: old
  - expect: {retired: old, replicas: {with: new}, isr: all}
  - expect: {writes: accepted, commits: accepted}

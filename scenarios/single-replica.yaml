about: A partition with one replica is offline for as long as its broker is, however many others run.
# One replica is Kafka's default. The fix: default.replication.factor=3.
steps:
  - expect: {isr: all, writes: accepted}
  - kill: leader
    as: old
  - expect: {leader: none, writes: stalled}
    only: rf-1
    why: No other broker has the records, so none can lead.
  - expect: {leader: {not: old}, writes: accepted}
    only: rf-3
    why: Two other brokers have every record, and one of them takes over.
  - start: old
  - expect: {isr: all, writes: accepted}
variants:
  rf-1: {topic: {replication_factor: 1, min_isr: 1}}
  rf-3: {topic: {replication_factor: 3, min_isr: 2}}

about: Before Kafka 4.1, a power cut on the last in-sync replica loses records that acks=all had acknowledged.
# Kafka does not fsync each write; it relies on the other copies. The fix: a cluster with eligible leader
# replicas (ELR), which are on when Kafka 4.1 or later formats it.
cluster: {brokers: 3}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {last: leader, first: follower, second: follower}
  - write: 25
  - stop: first
  - expect: {isr: [last, second]}
  - stop: second
  - expect: {isr: [last], writes: NOT_ENOUGH_REPLICAS}
  - expect: {elr: [second]}
    only: kafka-4.3
    why: The controller remembers that this replica has every committed record.
  - kill: last
  - lose_tail: last
    keep: 20%
  - start: last
  - expect: {leader: last}
    only: kafka-3.9
    why: It was the last ISR member, so it leads again, and the others will cut their logs to match.
  - expect: {leader: none, writes: stalled}
    only: kafka-4.3
    why: It did not shut down cleanly, so the controller waits for a replica that it can trust.
  - start: all
  - expect: {isr: all, writes: accepted}
variants:
  kafka-3.9:
    cluster: {kafka: "3.9"}
    outcome: {lost: some}
  kafka-4.3:
    cluster: {kafka: "4.3"}
    outcome: {lost: none}

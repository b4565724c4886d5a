about: A frozen leader, as in a long garbage collection, is replaced and wakes up as a follower.
# Nothing to fix under acks=all. A longer session timeout rides out longer pauses, and slows every failover.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - pause: leader
    as: old
  - expect: {leader: {not: old}, isr: {without: old}, writes: accepted}
    why: To the controller, a broker that sends no heartbeat is dead.
  - resume: old
  - expect: {leader: {not: old}, isr: all, writes: accepted}
    why: It learned of the newer leader epoch and followed.

about: A leader that is cut off keeps acknowledging acks=1 writes, and loses them.
# The fix: acks=all with min.insync.replicas=2. A leader alone can then acknowledge nothing.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - cut: leader
    from: cluster
    as: old
  - expect: {leader: {not: old}, isr: {without: old}}
  - expect: {leader: old}
    seen_by: old
    why: The old leader has not heard that it was replaced, and clients can still reach it.
  - write: 50
    via: old
  - heal: all
  - expect: {isr: all, writes: accepted}
    why: To rejoin, the old leader cut its log back to where the new leader's began to differ.
variants:
  acks-1: {producer: {acks: 1}, outcome: {lost: some}}
  acks-all: {producer: {acks: all}, outcome: {lost: none}}

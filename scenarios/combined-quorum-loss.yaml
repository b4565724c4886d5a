about: When brokers are also controllers, losing two of three freezes the cluster instead of refusing writes.
# The fix: dedicated controllers. Clients then get a clear error, and the last broker serves reads.
cluster: {brokers: 3, controllers: 3}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - kill: leader
    as: first
  - expect: {leader: {not: first}, isr: 2, writes: accepted}
  - kill: leader
    as: second
  - expect: {leader: second, writes: stalled}
    for: 5s
    only: combined
    why: The quorum died with the brokers, so the metadata is frozen on a dead leader.
  - expect: {leader: {not: second}, isr: 1, writes: NOT_ENOUGH_REPLICAS}
    only: dedicated
    why: The controllers are still there to elect the last broker, which then refuses writes.
  - start: all
  - expect: {isr: all, writes: accepted}
variants:
  combined: {cluster: {mode: kraft-combined}}
  dedicated: {cluster: {mode: kraft}}

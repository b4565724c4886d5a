about: With min.insync.replicas equal to the replication factor, stopping any one broker refuses writes.
# The fix: keep min.insync.replicas one below the replication factor.
topic: {replication_factor: 3}
steps:
  - expect: {isr: all, writes: accepted}
  - stop: follower
    as: resting
  - expect: {isr: 2, writes: NOT_ENOUGH_REPLICAS}
    only: min-isr-3
    why: Three copies are demanded and two are in sync, so routine maintenance is an outage.
  - expect: {isr: 2, writes: accepted}
    only: min-isr-2
    why: Two copies are enough, which leaves room for one broker to be away.
  - start: resting
  - expect: {isr: all, writes: accepted}
variants:
  min-isr-3: {topic: {min_isr: 3}}
  min-isr-2: {topic: {min_isr: 2}}

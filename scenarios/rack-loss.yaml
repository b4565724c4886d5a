about: With two racks, one of them holds two of three replicas, and losing it blocks writes.
# The fix: three racks. The quorum stands outside the racks here; zone-outage puts it inside.
topic: {min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - kill: leader-rack
    as: dark
  - expect: {leader: {not: dark}, isr: 1, writes: NOT_ENOUGH_REPLICAS}
    only: two-racks
    why: Two brokers are still up, and only one of them has a replica.
  - expect: {leader: {not: dark}, isr: 2, writes: accepted}
    only: three-racks
    why: Each rack holds one replica, so two are left.
  - start: all
  - expect: {isr: all, writes: accepted}
variants:
  two-racks:
    cluster:
      brokers: 4
      rack: {a: [broker-1, broker-2], b: [broker-3, broker-4]}
    topic: {replicas: [broker-1, broker-3, broker-2]}
  three-racks:
    cluster:
      brokers: 3
      rack: {a: [broker-1], b: [broker-2], c: [broker-3]}
    topic: {replicas: [broker-1, broker-2, broker-3]}

about: Every kind of step, in a cluster of 4 – then 5 – brokers.
cluster:
  brokers: 4
  racks: 2
  kafka: 4.3
  set: {log.retention.ms: 60000}
topic:
  partitions: 2
  replicas: [broker-1, broker-3, broker-2]
  config:
    unclean.leader.election.enable: true
producer:
  acks: all
  idempotence: true
  transactional: true
  rate: 200
  size: 1000
outcome:
  lost: any
steps:
  - expect: {isr: all, elr: none, writes: accepted, reads: advancing, commits: accepted}
    within: 1m
  - name: {old: leader, slow: follower}
  - throttle: slow
    to: 50 kB/s
    why: It falls behind.
  - expect: {lagging: slow}
    for: 1.5 s
  - delay: slow
    by: 200ms
  - cut: slow
    from: old
    one_way: true
  - mute: old
  - cut: old
    from: [quorum, clients]
  - expect: {leader: old}
    seen_by: old
  - write: 50
    via: old
  - heal: all
  - drop_answer: Produce
    times: 3
  - refuse: FindCoordinator
    with: COORDINATOR_NOT_AVAILABLE
    for: 5s
    overlap: true
    optional: true
  - hold: EndTxn
    as: late
  - await: Produce
    within: 10s
  - release: late
  - pause: coordinator
    at: OffsetCommit
  - wait: 500ms
  - transaction: begin
  - transaction: fence
  - transaction: commit
    gets: fenced
  - resume: all
  - kill: old
  - lose_tail: old
    keep: 20%
  - stop: slow
  - wipe: slow
  - expect: {leader: {not: old}, isr: {without: [old, slow]}, writes: NOT_ENOUGH_REPLICAS}
  - configure: {min_isr: 1}
  - start: all
  - add_broker: 1
    as: new
  - reassign: {from: old, to: new}
  - elect: preferred
    partition: 1
  - each: racks
    as: zone
    steps:
      - restart: zone
      - expect: {controller: none, replicas: 3}

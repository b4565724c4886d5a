about: Your whole system is killed at each moment that matters, loses its database, and then loses Kafka.
# Made for your own system: kafkalab chaos system-safety --system kafkalab.yaml
# The brokers fail last, since a later restart could send again what a client had dropped, and hide that.
# The fix: answer after Kafka's acknowledgement, commit after the write, write idempotently, and never give up.
needs: system
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - each: producers
    as: producer
    steps:
      - kill: producer
        at: Produce
        after: 6s
        optional: true
        why: A write is slow, and it dies. What it has accepted or committed meanwhile is lost.
      - start: producer
  - cut: brokers
    from: clients
    optional: true
  - wait: 2s
  - kill: producers
    optional: true
    why: What they have accepted with no broker in reach is only in their memory. This needs no tap.
  - heal: all
  - start: producers
  - each: consumers
    as: consumer
    steps:
      - kill: consumer
        at: OffsetCommit
        answered: true
        optional: true
        why: Its commit has counted, and it dies. What it had yet to store is lost.
      - start: consumer
      - kill: consumer
        at: OffsetCommit
        optional: true
        why: It dies before its commit. What it has stored comes again.
      - start: consumer
  - each: [producers, consumers]
    as: client
    steps:
      - stop: client
        why: A deployment. What it holds must be sent or stored before it ends.
      - start: client
  - each: dependencies
    as: dependency
    steps:
      - pause: dependency
      - wait: 6s
        why: An automatic commit comes every five seconds, whether or not the write has returned.
      - kill: consumers
        optional: true
      - resume: dependency
      - start: consumers
      - kill: dependency
      - wait: 35s
        why: Most error handlers give up by now, and go on to the next record.
      - start: dependency
        why: Nothing else is started again, so a process that has given up for good stays stalled.
      - kill: dependency
      - wait: 6s
      - kill: consumers
        optional: true
        why: What one has committed, and is still trying to store, is lost. This needs no tap.
      - start: dependency
      - start: consumers
  - cut: leader
    from: cluster
    as: isolated
  - expect: {leader: {not: isolated}, isr: {without: isolated}, writes: accepted}
    for: 2s
    why: Clients can still reach the old leader. What it acknowledges alone will be thrown away.
  - heal: all
  - expect: {isr: all, writes: accepted}
  - kill: brokers
  - wait: 5s
    why: Inputs keep coming. None may be accepted and then dropped.
  - start: brokers
  - expect: {isr: all, writes: accepted, commits: accepted}

about: Your service under a lost acknowledgement, a leader kill, a coordinator kill and an isolated leader.
# Made for your own code: kafkalab chaos client-safety -- ./my-service
# It pins nothing. The last fault is the one that catches acks=1; a leader kill alone would not.
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - drop_answer: Produce
    optional: true
    why: The broker has the records, and the client is not told. Only idempotence stops a duplicate.
  - kill: leader
    as: killed
  - expect: {leader: {not: killed}, isr: {without: killed}, writes: accepted}
  - start: killed
  - expect: {isr: all}
  - kill: coordinator
    as: old-coordinator
  - expect: {isr: {without: old-coordinator}, writes: accepted, commits: accepted}
    why: Another replica of __consumer_offsets coordinates the group now.
  - start: old-coordinator
  - expect: {isr: all}
  - cut: leader
    from: cluster
    as: isolated
  - expect: {leader: {not: isolated}, isr: {without: isolated}, writes: accepted}
    for: 2s
    why: Clients can still reach the old leader. What it acknowledges alone will be thrown away.
  - heal: all
  - expect: {isr: all, writes: accepted, commits: accepted}

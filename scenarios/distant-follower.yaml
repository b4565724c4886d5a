about: A follower on a slow link counts as in sync, so every acks=all write waits for it.
# acks=all is as slow as the farthest in-sync replica. Keep replicas close, or lower replica.lag.time.max.ms
# so that the leader gives up on one sooner. The limit below is Kafka's default.
cluster:
  set: {replica.lag.time.max.ms: 30000}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {head: leader, far: follower}
  - delay: far
    from: head
    by: 3s
  - expect: {leader: head, isr: all, writes: stalled}
    why: Two replicas have each record at once, which meets min.insync.replicas. The leader still waits for the third.
  - heal: all
  - expect: {leader: head, isr: all, writes: accepted}

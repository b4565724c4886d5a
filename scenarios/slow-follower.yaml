about: One slow follower holds up every acks=all write, until it is dropped from the ISR.
# acks=all waits for all in-sync replicas, not for min.insync.replicas of them. A lower
# replica.lag.time.max.ms ends the stall sooner.
topic: {replication_factor: 3, min_isr: 2}
producer: {rate: 200, size: 1000}
steps:
  - expect: {isr: all, writes: accepted}
  - throttle: follower
    to: 50 kB/s
    as: slow
  - expect: {isr: {without: slow}, lagging: slow, writes: accepted}
    why: It copies 50 kB of the 200 kB written each second, so the leader stopped waiting for it.
  - heal: all
  - expect: {isr: all, writes: accepted}
    why: At full speed it caught up and rejoined.

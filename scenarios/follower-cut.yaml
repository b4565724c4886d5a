about: A follower that cannot reach its leader drops out of the ISR, and the leader stays.
# acks=all writes wait for the follower until then. replica.lag.time.max.ms sets how long.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {head: leader, away: follower}
  - cut: away
    from: head
  - expect: {leader: head, isr: {without: away}, writes: accepted}
    why: The follower was behind for longer than the lag limit. On an idle topic it would have stayed.
  - heal: all
  - expect: {leader: head, isr: all, writes: accepted}

about: An unclean election makes a stale replica the leader, and throws away what it missed.
# The fix: leave unclean.leader.election.enable off, and set min.insync.replicas=2 so that no write
# is ever acknowledged with a single copy.
cluster: {brokers: 3}
topic: {replication_factor: 3, min_isr: 1}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {old: leader, stale: follower, other: follower}
  - stop: [stale, other]
  - expect: {isr: [old], writes: accepted}
    why: With min.insync.replicas=1, acks=all means this one copy.
  - write: 20
  - kill: old
  - start: stale
  - expect: {leader: stale, writes: accepted}
    only: unclean-on
    why: The partition is back at once, without the records that only the old leader had.
  - expect: {leader: none, writes: stalled}
    only: unclean-off
    why: The stale replica may not lead, so the partition waits for the one that has everything.
  - start: all
  - expect: {isr: all, writes: accepted}
variants:
  unclean-on:
    topic: {config: {unclean.leader.election.enable: true}}
    # A record that was read, lost and then sent again turns up at a second offset.
    outcome: {lost: some, conflicting: any}
  unclean-off:
    topic: {config: {unclean.leader.election.enable: false}}
    outcome: {lost: none}

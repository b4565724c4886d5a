about: Without a quorum the cluster looks healthy, until a leader dies and nothing replaces it.
# Alert on the quorum itself: clients will not tell you. This needs a quorum apart from the brokers;
# combined-quorum-loss shows the other case.
cluster: {controllers: 3}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {chief: quorum-leader, other: quorum-follower}
  - kill: [chief, other]
  - expect: {controller: none, isr: all, writes: accepted}
    why: Leaders and followers need no controller while nothing changes.
  - kill: leader
    as: old
  - expect: {leader: old, writes: stalled}
    for: 5s
    why: Every broker still names the dead leader, because only a quorum can change that.
  - start: [chief, other]
  - expect: {leader: {not: old}, writes: accepted}
    why: The quorum is back, and holds the election at last.
  - start: old
  - expect: {isr: all}

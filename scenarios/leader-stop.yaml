about: A leader that is stopped cleanly hands over at once, and leads again only after an election.
# To make maintenance invisible, stop brokers with SIGTERM. To even out the load afterwards, run a
# preferred election, or leave auto.leader.rebalance.enable on.
steps:
  - expect: {isr: all, writes: accepted}
  - stop: leader
    as: old
  - expect: {leader: {not: old}, isr: {without: old}, writes: accepted}
    why: The broker asked the controller to move its partitions first, so no session had to expire.
  - start: old
  - expect: {leader: {not: old}, isr: all}
    for: 2s
    why: A returning broker is a follower. Restarting does not give leadership back.
  - elect: preferred
  - expect: {leader: old, writes: accepted}
    why: A preferred election chooses the first replica of the assignment.

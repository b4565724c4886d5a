about: A quorum of four survives no more failures than one of three. It takes five to survive two.
# The fix: an odd number of controllers or ZooKeeper servers.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {chief: quorum-leader, other: quorum-follower}
  - kill: [chief, other]
  - expect: {controller: {not: chief}}
    only: five
    why: Three of five is a majority.
  - kill: leader
    as: old
  - expect: {leader: old, writes: stalled}
    for: 5s
    only: [three, four]
    why: One of three is no majority, and neither is two of four. Nobody can replace the dead leader.
  - expect: {leader: {not: old}, writes: accepted}
    only: five
  - start: all
  - expect: {isr: all, writes: accepted}
variants:
  three: {cluster: {controllers: 3}}
  four: {cluster: {controllers: 4}}
  five: {cluster: {controllers: 5}}

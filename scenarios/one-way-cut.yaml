about: Followers open the connections, so a firewall stops replication in one direction only.
# Every broker leads some partitions and follows others. Let each one connect to all the rest.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {head: leader, away: follower}
  - cut: head
    from: away
    one_way: true
  - expect: {leader: head, isr: all, writes: accepted}
    for: 5s
    why: A leader pushes no records. The follower fetches them, on a connection that it opened.
  - heal: all
  - cut: away
    from: head
    one_way: true
  - expect: {leader: head, isr: {without: away}, writes: accepted}
    why: Now the follower cannot fetch, though the leader could reach it.
  - heal: all
  - expect: {leader: head, isr: all, writes: accepted}

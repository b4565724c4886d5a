about: A broker that loses its disk refills from the other replicas. With no others, everything is gone.
# The fix: a replication factor of 3.
steps:
  - expect: {isr: all, writes: accepted}
  - kill: leader
    as: emptied
  - expect: {leader: {not: emptied}, writes: accepted}
    only: rf-3
  - expect: {leader: none}
    only: rf-1
  - wipe: emptied
  - start: emptied
  - expect: {isr: all, writes: accepted}
    only: rf-3
    why: It copied the whole log again from the new leader.
  - expect: {leader: emptied, writes: accepted}
    only: rf-1
    why: The partition is back, empty, and no error says so.
variants:
  rf-3: {topic: {replication_factor: 3, min_isr: 2}, outcome: {lost: none}}
  rf-1:
    topic: {replication_factor: 1, min_isr: 1}
    # A record that was read, lost and then sent again turns up at a second offset.
    outcome: {lost: all, conflicting: any}

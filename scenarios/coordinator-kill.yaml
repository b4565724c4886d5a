about: With one copy of the offsets topic, losing one broker stalls consumer groups while producers carry on.
# The fix: offsets.topic.replication.factor=3 before the first group starts. Later it takes a reassignment.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - kill: coordinator
    as: old
  - expect: {isr: {without: old}, writes: accepted, commits: stalled}
    only: offsets-rf-1
    why: A group's coordinator is the leader of its partition of __consumer_offsets, and that has no other copy.
  - expect: {isr: {without: old}, writes: accepted, commits: accepted}
    only: offsets-rf-3
    why: Another replica of __consumer_offsets took over the group.
  - start: old
  - expect: {isr: all, commits: accepted}
variants:
  offsets-rf-1: {cluster: {set: {offsets.topic.replication.factor: 1}}}
  offsets-rf-3: {cluster: {set: {offsets.topic.replication.factor: 3}}}

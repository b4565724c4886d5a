about: A member of the lab's comes and goes in your group, while commits are refused. It takes no record.
# For a service that cannot run twice: kafkalab chaos guest-member -- ./my-service
# The fix: go on when partitions are taken away, and when a commit is refused.
needs: service
topic: {partitions: 4}
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - rebalance: 1s
    optional: true
  - rebalance: 4s
    optional: true
  - refuse: OffsetCommit
    with: REBALANCE_IN_PROGRESS
    for: 7s
    overlap: true
    optional: true
  - expect: {isr: all, writes: accepted, commits: accepted}

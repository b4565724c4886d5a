about: One of two instances leaves, joins while commits are refused, is killed, and freezes past its session.
# Made for your own code: kafkalab chaos rebalance-safety --instances 2 -- ./my-service
# The fix: commit only what is processed, go on when a commit is refused, and let the group fence a stale transaction.
needs: service
topic: {partitions: 4}
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - stop: member
    as: leaver
    why: A deployment. The other instance must take its partitions.
  - handover: leaver
  - start: leaver
  - refuse: OffsetCommit
    with: REBALANCE_IN_PROGRESS
    for: 7s
    overlap: true
    optional: true
    why: It joins again. What the other commits as it gives up partitions is refused.
  - kill: member
    as: crashed
    if_judged: true
    why: Its successor starts at the committed offset.
  - handover: crashed
  - start: crashed
  - pause: member
    as: zombie
    at: AddOffsetsToTxn
    optional: true
    why: It freezes in mid-transaction, and its work is done again by the other.
  - handover: zombie
  - resume: zombie
    why: Its commit must now be refused.
  - pause: member
    as: frozen
    at: Fetch
    answered: true
    optional: true
    why: It freezes with a batch in hand, until its session has ended.
  - handover: frozen
  - resume: frozen
    why: It wakes with partitions that are no longer its own, and must join again.
  - expect: {isr: all, writes: accepted, commits: accepted}

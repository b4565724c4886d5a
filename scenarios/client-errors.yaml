about: Your service under the retriable errors that a failover gives, with no broker down.
# Made for your own code: kafkalab chaos client-errors -- ./my-service
# The fix: let the client retry, and go on after an error that it hands to you as retriable.
# A step whose request your service never sends is skipped.
steps:
  - expect: {isr: all, writes: accepted}
  - refuse: Produce
    with: NOT_LEADER_OR_FOLLOWER
    optional: true
    why: The leader has moved. The client must look it up and send again.
  - refuse: Produce
    with: NOT_ENOUGH_REPLICAS
    overlap: true
    optional: true
    why: The new leader has too few replicas in sync, for now.
  - refuse: Produce
    with: KAFKA_STORAGE_ERROR
    optional: true
    why: The leader's disk has failed, and another replica is about to take over.
  - refuse: Fetch
    with: NOT_LEADER_OR_FOLLOWER
    optional: true
  - refuse: Fetch
    with: FENCED_LEADER_EPOCH
    optional: true
    why: There has been an election that the client has not heard of.
  - refuse: OffsetCommit
    with: NOT_COORDINATOR
    optional: true
    why: The group's coordinator has moved.
  - refuse: FindCoordinator
    with: COORDINATOR_NOT_AVAILABLE
    overlap: true
    optional: true
    why: No broker has taken over yet.
  - refuse: OffsetCommit
    with: COORDINATOR_LOAD_IN_PROGRESS
    overlap: true
    optional: true
    why: The new coordinator is still reading the group's offsets.
  - refuse: Heartbeat
    with: NOT_COORDINATOR
    optional: true

  - refuse: Fetch
    with: NOT_LEADER_OR_FOLLOWER
    times: 2
    optional: true
    why: One broker is often both the leader and the coordinator, so their errors come together.
  - refuse: OffsetCommit
    with: NOT_COORDINATOR
    overlap: true
    optional: true
  - refuse: Heartbeat
    with: NOT_COORDINATOR
    overlap: true
    optional: true

  - refuse: EndTxn
    with: NOT_COORDINATOR
    optional: true
    why: The same holds for the coordinator of transactions.
  - refuse: Produce
    with: NOT_LEADER_OR_FOLLOWER
    overlap: true
    optional: true
  - refuse: AddPartitionsToTxn
    with: COORDINATOR_LOAD_IN_PROGRESS
    overlap: true
    optional: true
  - refuse: TxnOffsetCommit
    with: NOT_COORDINATOR
    overlap: true
    optional: true
  - expect: {isr: all, writes: accepted}

about: A broker moves to a new address, and your topic gets more partitions.
# Made for your own code: kafkalab chaos change-safety -- ./my-service
# The fix: start a partition that has no valid offset at its first record, with auto.offset.reset=earliest.
needs: service
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - move: leader
    optional: true
    why: Its old address is still in the list that your service was started with.
  - add_partitions: 2
    optional: true
    why: They hold records before your consumer hears of them.
  - expect: {isr: all, writes: accepted, commits: accepted}

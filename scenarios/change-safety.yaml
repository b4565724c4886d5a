about: A broker moves to a new address, and your topic gets more partitions and is then made again.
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
  - remake: topic
    optional: true
    why: The old records are not lost, but deleted. Offsets and leader epochs start again from 0.
  - expect: {isr: all, writes: accepted, commits: accepted}

about: With two brokers down Kafka refuses acks=all writes, and takes them again when the brokers return.
# This file pins nothing, so it tests your own settings. With --min-isr 1 the refusal never comes.
steps:
  - expect: {isr: all, writes: accepted}
  - stop: leader
    as: first
  - expect: {leader: {not: first}, isr: {without: first}, writes: accepted}
  - stop: leader
    as: second
  - expect: {leader: {not: second}, isr: {without: [first, second]}, writes: NOT_ENOUGH_REPLICAS}
    why: The ISR is smaller than min.insync.replicas, so Kafka refuses the write rather than risk it.
  - start: [first, second]
  - expect: {isr: all, writes: accepted}
    why: The followers caught up, so there are enough copies again.

about: Below min.insync.replicas, acks=1 writes are acknowledged and nobody can read them.
# The fix: write with acks=all, so that the producer hears of the outage instead of hiding it.
topic: {replication_factor: 3, min_isr: 2}
producer: {acks: 1}
steps:
  - expect: {isr: all, writes: accepted, reads: advancing}
  - stop: followers
  - expect: {isr: 1, writes: accepted, reads: frozen}
    why: The high watermark stops below the minimum ISR, and consumers read only up to it.
  - start: all
  - expect: {isr: all, reads: advancing}
    why: The followers copied the hidden records, and all of them appear at once.

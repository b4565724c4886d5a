about: Restarting the brokers one at a time, and waiting for a full ISR in between, fails no write.
# The waiting is the point: restart the next broker too early and the ISR falls below its minimum.
topic: {replication_factor: 3, min_isr: 2}
outcome: {refused: none, unknown: none}
steps:
  - expect: {isr: all}
  - each: brokers
    as: next
    steps:
      - restart: next
      - expect: {isr: all, reads: advancing}

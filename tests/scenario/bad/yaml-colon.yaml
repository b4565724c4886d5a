about: The lesson: use acks=all.
steps:
  - expect: {isr: all}

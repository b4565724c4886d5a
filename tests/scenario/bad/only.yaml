steps:
  - expect: {isr: all}
    only: [safe, unsfe]
  - each: brokers
    only: safe
    steps:
      - wait: 1s
        only: unsafe
variants:
  safe:
  unsafe:

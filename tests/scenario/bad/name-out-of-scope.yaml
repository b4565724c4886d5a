steps:
  - each: brokers
    as: b
    steps:
      - restart: b
  - expect: {isr: {with: b}}

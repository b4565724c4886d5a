steps:
  - kill: 2
  - expect: {isr: [1, 3]}
  - stop: broker-1, broker-2

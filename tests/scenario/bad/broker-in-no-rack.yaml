cluster:
  rack: {a: [broker-1], b: [broker-3]}
steps:
  - expect: {isr: all}

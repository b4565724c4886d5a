steps:
  - expect: {isr: all}
variants:
  ../up: {}
  weak: {acks: 1}
  other: {steps: []}

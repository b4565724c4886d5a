steps:
  - expect: {isr: all
  - kill: leader

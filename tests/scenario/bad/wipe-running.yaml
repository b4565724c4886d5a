steps:
  - wipe: broker-1
  - kill: broker-2
  - wipe: broker-3
  - start: all
  - wipe: broker-2
  - kill: leader
  - wipe: leader
  - expect: {isr: all}

steps:
  - kill: leader
  - expect: {isr: 2}
    only: safe
variants:
  safe:
  unsafe:

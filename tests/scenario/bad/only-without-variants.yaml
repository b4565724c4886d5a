steps:
  - expect: {isr: all}
    only: safe

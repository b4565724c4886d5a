cluster: {kafka: 3.10, mode: craft}
steps:
  - expect: {isr: all}

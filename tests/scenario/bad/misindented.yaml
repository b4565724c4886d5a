steps:
  - expect:
    isr: all
  - expect:
      isr: all
      within: 5s
  - expect: {isr:2}

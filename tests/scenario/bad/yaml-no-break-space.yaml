about: Pasted from a web page.
steps:
  - expect: {isr: all}

cluster:
  runtime: docker
  port: 9092
  host: example
  set: {node.id: 7}
steps:
  - expect: {isr: all}

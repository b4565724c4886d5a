producer:
  idempotence: true
  config:
    bootstrap.servers: elsewhere:9092
steps:
  - expect: {isr: all}
variants:
  one: {producer: {acks: 1}}
  two: {producer: {acks: 2}}
  all: {producer: {acks: all, config: {acks: 0}}}

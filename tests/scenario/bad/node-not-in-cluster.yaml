cluster: {mode: kraft, brokers: 3, racks: 2}
steps:
  - kill: [broker-1, broker-4]
  - add_broker: 1
  - stop: broker-4
  - kill: zookeeper-1
  - kill: rack-c
  - mute: controller
  - expect: {isr: all}

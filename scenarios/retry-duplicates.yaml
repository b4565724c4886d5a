about: When an acknowledgement is lost the producer sends again, and only idempotence stops a duplicate.
# The fix: enable.idempotence=true. It is the default in Java, and not in librdkafka.
topic: {replication_factor: 3, min_isr: 2}
producer:
  acks: all
  config: {request.timeout.ms: 900, socket.timeout.ms: 1000}
steps:
  - expect: {isr: all, writes: accepted}
  - mute: leader
    why: Its requests arrive and are written. The answers never come back.
  - expect: {isr: all}
    for: 3s
  - heal: all
  - expect: {writes: accepted}
variants:
  idempotence-off: {producer: {idempotence: false}, outcome: {duplicated: some}}
  idempotence-on: {producer: {idempotence: true}, outcome: {duplicated: none}}

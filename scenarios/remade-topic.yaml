about: Your topic is deleted and made again, with a new id, once its leader has changed.
# Made for your own code: kafkalab chaos remade-topic -- ./my-service
# The fix: restart your service whenever you do this, unless its client notices a topic's new id.
needs: service
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - restart: leader
    why: The partition's leader epoch rises, as it has on any topic of some age.
  - expect: {isr: all}
  - remake: topic
    optional: true
    why: The old records are deleted, and not lost. Offsets and leader epochs start again from 0.
  - expect: {isr: all, writes: accepted, commits: accepted}

about: An unclean election cuts the log back below your consumer's position, and it grows past that again.
# Made for your own code: kafkalab chaos truncation -- ./my-consumer
# The fix: turn off unclean elections, or use a client that checks leader epochs (KIP-320).
needs: service
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - truncate: 50
    optional: true
    why: Other records now hold offsets that your consumer has passed. It must go back for them.
  - expect: {isr: all, writes: accepted, commits: accepted}

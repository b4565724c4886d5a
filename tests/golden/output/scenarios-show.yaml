about: The leader dies. Another in-sync replica takes over, and no acknowledged record is lost.
# This file pins nothing, so it tests your own settings. Try --min-isr 3 or --rf 1 to see it fail.
steps:
  - expect: {isr: all, writes: accepted}
  - kill: leader
    as: old
  - expect: {leader: {not: old}, isr: {without: old}, writes: accepted}
    why: The controller waited out the dead broker's session, then elected a replica from the ISR.
  - start: old
  - expect: {isr: all, writes: accepted}
    why: The old leader copied what it missed and rejoined the ISR.

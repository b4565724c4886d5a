about: Your service's idle connections are closed, and then all its connections fall silent with no reset.
# Made for your own code: kafkalab chaos connection-safety -- ./my-service
# The fix: give every request a timeout, and connect again after any error.
needs: service
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - quiet: 3s
    optional: true
    why: The next request finds its connection closed.
  - half_open: brokers
    optional: true
    why: A load balancer has forgotten them. Only the client's own timeout tells it so.
  - expect: {isr: all, writes: accepted, commits: accepted}

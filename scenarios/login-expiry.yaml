about: Each SASL login runs out while your service works.
# Made for your own code:
#   kafkalab chaos login-expiry --security-protocol SASL_SSL --set connections.max.reauth.ms=5000 -- ./my-service
# The fix: a client that logs in again on its open connection (KIP-368), or that connects again.
needs: service
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - expire_logins: 2
  - expect: {isr: all, writes: accepted, commits: accepted}

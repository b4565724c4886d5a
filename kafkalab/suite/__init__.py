"""`kafkalab test`: every bundled scenario that applies to a service, on one lab and with one verdict."""

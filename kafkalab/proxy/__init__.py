"""The tap: it reads what clients and brokers say to each other, and breaks single requests."""

"""Testing the model against real brokers, for `matrix` and `audit --prove`."""

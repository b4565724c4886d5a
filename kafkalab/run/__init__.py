"""Playing scenarios, and checking the model against real brokers."""

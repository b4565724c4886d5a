"""Learning what the service does, and waiting to see it do that again."""

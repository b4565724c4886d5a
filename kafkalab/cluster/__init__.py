"""Kafka's protocol, spoken to one chosen broker at a time."""

"""Reads Compose files as Compose does. It knows nothing of Kafka, and runs nothing."""

"""The YAML scenario format."""

"""Start a real Kafka cluster, break it on purpose, and prove what happened."""

"""What a cluster is made of: nodes, ports and Kafka settings."""

"""Clusters that kafkalab did not start."""

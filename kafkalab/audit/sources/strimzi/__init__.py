"""Strimzi's Kafka, KafkaNodePool and KafkaTopic resources."""

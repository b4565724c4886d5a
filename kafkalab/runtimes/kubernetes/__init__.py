"""A Strimzi cluster on Kubernetes. No other package knows of pods."""

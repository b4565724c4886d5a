"""A user's compose file, read as a cluster and a list of findings."""

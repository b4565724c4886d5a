"""Judging a snapshot of a live cluster, by where its replicas really are."""

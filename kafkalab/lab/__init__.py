"""A live lab: its state on disk, start order, readiness and faults."""

"""The findings that any source of nodes can have."""

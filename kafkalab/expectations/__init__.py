"""What `expect` can ask for. Each file declares how one is written and what it means, and does no I/O."""

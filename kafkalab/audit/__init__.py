"""What a cluster survives, judged from its files or from a snapshot of it. Nothing here connects."""

"""One container per node, through Compose and the Docker SDK."""

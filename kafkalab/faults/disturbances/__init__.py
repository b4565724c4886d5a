"""What production does to a client, and leaves nothing to mend. Each is in a file of its own."""

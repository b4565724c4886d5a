"""Ways to run a spec's nodes, behind one protocol."""

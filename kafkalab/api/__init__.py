"""The public Lab, Node and Topic."""

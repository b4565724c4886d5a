"""Planning and playing scenarios."""

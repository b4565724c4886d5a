"""A user's service through a run: its processes, its habits, and the witnesses to its records."""

"""The words for what the checks found: its cause, its evidence and its fix."""

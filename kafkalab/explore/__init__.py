"""Searching for a failure with random schedules of faults, and shrinking the one that fails."""

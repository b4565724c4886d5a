"""Expectations, checks and results, as pure functions of what was observed."""

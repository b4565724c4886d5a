"""Playing each kind of step."""

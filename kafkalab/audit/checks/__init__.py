"""The findings, one module for each theme. Each has a `check` that yields them, gravest first."""

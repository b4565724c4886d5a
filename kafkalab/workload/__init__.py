"""Traffic that behaves like an application."""

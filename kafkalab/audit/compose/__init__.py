"""Compose files read as Compose reads them, with no Docker, keeping the file and line of each value."""

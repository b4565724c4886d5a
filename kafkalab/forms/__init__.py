"""How the values in a scenario are written: each kind has its reader and its JSON Schema."""

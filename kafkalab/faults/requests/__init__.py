"""Steps that act on single requests of the clients, at the tap."""

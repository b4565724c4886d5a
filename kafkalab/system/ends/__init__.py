"""The two ends of a whole system: the inputs that the lab gives it, and what it has made of them."""

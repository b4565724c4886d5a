"""Each turns what one observer recorded into a flow. None of them judges."""

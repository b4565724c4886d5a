"""Each records what it sees of the service's records. None of them judges."""

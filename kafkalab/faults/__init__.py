"""Each fault in a file of its own: its syntax, wording, preconditions and effects. `kinds` lists them."""

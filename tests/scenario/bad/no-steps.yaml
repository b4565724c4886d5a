about: Nothing happens.

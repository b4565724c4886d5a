"""The forwarder, which carries connections and breaks them."""

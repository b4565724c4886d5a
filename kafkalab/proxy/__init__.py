"""The forwarder, which carries and breaks links, and its tap, which reads and breaks clients' requests."""

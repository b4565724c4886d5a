"""The tap, which reads clients' requests as they pass, and can act on one."""

"""The command line. One file per verb; heavy modules are imported inside the command."""

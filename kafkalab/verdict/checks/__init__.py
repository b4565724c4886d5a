"""Each anomaly is defined once here, as a function of a ledger, whoever the witness was."""

"""One anomaly a file. A check says what it found; `verdict.outcomes` says whether that was expected."""

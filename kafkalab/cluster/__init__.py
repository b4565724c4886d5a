"""Kafka's protocol, spoken to one chosen broker at a time."""

import warnings

# Before Python 3.13, kafka-python warns twice for each schema that it loads. A user's pytest would list them all.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "(read|open)_text is deprecated", DeprecationWarning)
    import kafka  # noqa: F401

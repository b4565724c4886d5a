"""A judged run as JSON, JUnit, Markdown and HTML."""

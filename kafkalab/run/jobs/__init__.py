"""Playing runs on one lab, or on several side by side."""

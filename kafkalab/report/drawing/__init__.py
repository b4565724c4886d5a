"""A run drawn on one time axis, as shapes that a template turns into inline SVG."""

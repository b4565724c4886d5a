"""Turning a running lab into another, one node at a time."""

"""Checks compiled graphs inside the process that runs them, without changing what it computes."""

"""Judges a user's own kernel: against its reference, and against itself under other configs."""

"""Asks the target, its reference and the fixes about a failure, and says which bug it is."""

"""Confirms a failure, identifies it and ranks it."""

"""Turns a case into a script that shows its bug with torch alone. Nothing here runs a case."""

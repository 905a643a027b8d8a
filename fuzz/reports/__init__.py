"""Entries written for people: as text, as Markdown, as a script or a test, and as a page."""

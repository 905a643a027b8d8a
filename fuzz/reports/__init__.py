"""Entries written for people: as text, as Markdown, as a test and as a page."""

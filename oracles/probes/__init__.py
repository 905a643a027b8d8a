"""Watches a compilation, and switches parts of it off."""

"""Watching a job, from outside or from within it, and what comes of the watchers' reports."""

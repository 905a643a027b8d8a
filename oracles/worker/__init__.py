"""Processes: the controller's handles on them, and each worker's set-up and isolation."""

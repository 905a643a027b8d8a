"""Runs the stages side by side on the workers, and keeps the findings."""

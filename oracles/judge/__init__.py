"""Decides whether two sides agree, for any `Subject` that can be run again."""

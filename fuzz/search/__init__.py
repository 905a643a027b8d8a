"""Chooses the programs that a campaign runs next."""

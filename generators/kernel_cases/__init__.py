"""Cases that call a plugin's operation by itself, with no compiler round it."""

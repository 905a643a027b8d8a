"""Fixes for AOTAutograd and export, which make graphs functional and differentiate them."""
